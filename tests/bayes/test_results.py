"""Groups, updates, draws, exports and refusals."""

import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

X = np.random.default_rng(2).gamma(3, 2, 30)
KEYS = np.repeat(["b", "a", "c"], [6, 15, 9])
PRIOR = "1/(shape*rate)"


def test_groups_equal_separate_posteriors():
    data = {"x": X, "flag": (X > 9) & (KEYS != "c"), "site": KEYS}
    prior = {"shape": th.LogNormal(meanlog=1, sdlog=1), "rate": th.Gamma(shape=1, rate=1)}
    post = th.posterior("gamma", "x", right_censored="flag", by="site", data=data, prior=prior)
    mean = post.marginal("mean()")
    for i, key in enumerate(post.groups):
        alone = th.posterior("gamma", X[key == KEYS], right_censored=data["flag"][key == KEYS], prior=prior)
        own = alone.marginal("mean()")
        assert post.log_evidence[i] == approx(alone.log_evidence, abs=1e-5)
        assert [mean.median()[i], mean.mode()[i], *mean.hpd(0.9)[i][0]] == approx(
            [own.median(), own.mode(), *own.hpd(0.9)[0]], rel=1e-4
        )
        assert post.predictive().cdf(5)[i] == approx(alone.predictive().cdf(5), abs=1e-5)
    assert post.to_frame().shape == (3, 13)
    assert post.sample(7, rng=0)["rate"].shape == (7, 3)


@pytest.mark.parametrize("method", [None, "quadrature"])
def test_a_failed_group_costs_no_other_its_answer(method):
    with pytest.warns(th.FailedGroupsWarning, match="2 of 3"):
        post = th.posterior("poisson", [[0, 0], [1, 2], [1, -1]], axis=1, prior="1/rate", method=method)
    assert list(post.status) == ["improper", "ok", "bad_data"]
    assert post.marginal().mean() == approx([np.nan, 1.5, np.nan], nan_ok=True, rel=1e-5)
    assert np.isnan(post.sample(3, rng=0)["rate"]).any(axis=0).tolist() == [True, False, True]
    assert "improper" in post.report()


def test_an_update_is_the_posterior_of_all_the_data():
    flags = X > 9
    whole = th.posterior("gamma", X, right_censored=flags & (np.arange(30) >= 10), prior=PRIOR)
    steps = th.posterior("gamma", X[:10], prior=PRIOR).update(X[10:], right_censored=flags[10:])
    assert (steps.n, steps.marginal("shape").mean()) == (30, approx(whole.marginal("shape").mean(), rel=1e-9))
    grouped = th.posterior("poisson", [1, 2], by=["a", "b"], prior="flat").update([5, 7], by=["c", "a"])
    assert (list(grouped.groups), list(grouped.marginal().params["shape"])) == (["a", "b", "c"], [9, 3, 6])
    with pytest.raises(th.DataError, match="row 1"):
        whole.update([1, -1])


def test_draws_follow_the_marginals():
    post = th.posterior("gamma", X[:5], prior=PRIOR)
    draws = post.sample(20_000, rng=0)
    assert list(post.sample(20_000, rng=0)["rate"]) == list(draws["rate"])
    for of, values in ("shape", draws["shape"]), ("mean()", draws["shape"] / draws["rate"]):
        deciles = post.marginal(of).quantile(np.linspace(0.1, 0.9, 9))
        assert stats.chisquare(np.bincount(np.searchsorted(deciles, values))).pvalue > 0.01


def test_laplace_under_a_flat_prior_is_the_fit():
    post, fit = th.posterior("gumbel", X, prior="flat", method="laplace"), th.fit("gumbel", X)
    assert tuple(post.marginal("quantile(0.1)").params.values()) == approx(
        fit.estimate("quantile(0.1)"), rel=1e-5
    )
    exact, x = th.posterior("gumbel", X, prior="flat").marginal("scale"), np.linspace(1, 5, 200)
    assert post.error == approx(np.abs(post.marginal("scale").cdf(x) - exact.cdf(x)).max(), rel=0.1)
    with pytest.raises(th.ConvergenceError, match="normal approximation"):
        th.posterior("poisson", [0, 0], prior="flat", method="laplace")


def test_exports():
    post = th.posterior("gamma", X, prior={"shape": "flat", "rate": "1/rate"})
    assert "Prior: flat in shape; density 1/rate in rate." in repr(post)
    record = json.loads(json.dumps(post.to_dict("mean()", level=0.9), allow_nan=False))
    assert (record["log_evidence"], record["quantities"][2]["low"]) == (
        None,
        post.marginal("mean()").interval(0.9).low,
    )
    assert post.to_frame()["mean"].to_list() == [post.marginal(name).mean() for name in ("shape", "rate")]
    assert dict(post.to_datatree(400)["posterior"].sizes) == {"chain": 4, "draw": 100}
    assert pickle.loads(pickle.dumps(post.marginal("shape"))).median() == post.marginal("shape").median()


def test_version_1_pickles_still_open():
    post = pickle.loads((Path(__file__).parent / "data" / "version_1.pickle").read_bytes())
    assert post.marginal().params == {"shape": 10, "rate": 3}


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (None, "an entry for each"),
        ({"shape": "flat"}, "rate needs a prior"),
        ({"shape": "flat", "rat": "flat"}, "Did you mean 'rate'"),
        ({"shape": "flat", "rate": th.Gamma(shape=2)}, "one number for each"),
        ({"shape": "flat", "rate": th.Poisson(rate=2)}, "discrete"),
        ({"shape": "flat", "rate": stats.norm}, "needs a prior"),
        ({"shape": "flat", "rate": th.Uniform(low=-2, high=-1)}, "puts nothing"),
        ({"shape": "flat", "rate": "jeffreys"}, "joint"),
        ("1/scale", "unknown"),
    ],
)
def test_bad_priors(prior, words):
    with pytest.raises(th.ModelError, match=words):
        th.posterior("gamma", X, prior=prior)


def test_a_bayes_factor_needs_the_same_data_and_proper_priors():
    proper = th.posterior("exponential", X, prior=th.Gamma(shape=1, rate=1))
    with pytest.raises(th.ModelError, match="same data"):
        proper.bayes_factor(th.posterior("exponential", X[1:], prior=th.Gamma(shape=1, rate=1)))
    with pytest.raises(th.ModelError, match="proper"):
        proper.bayes_factor(th.posterior("exponential", X, prior="1/rate"))


def test_the_asbestos_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "asbestos.py"))
    assert capsys.readouterr().out.splitlines()[5].split() == ["90%", "to", "26.37", "26.69", "26.62"]


def test_users_text_is_escaped_in_a_notebook():
    model = th.Poisson(rate="`<i>`")
    for by in None, ["<u>", "<u>", "a"]:
        page = th.posterior(model, [3, 4, 5], prior=th.Gamma(shape=2, rate=1), by=by)._repr_html_()
        assert "&lt;i&gt;" in page
        assert not any(tag in page for tag in ("<i>", "<u>"))
