"""Rankings and likelihood-ratio tests, against scipy's likelihoods and simulated levels."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import thetahat as th
from thetahat.cli.main import main

RNG = np.random.default_rng(0)
X, T, K = RNG.weibull(1.5, 60) * 7, RNG.uniform(1950, 2020, 60), RNG.negative_binomial(5, 0.5, 60)
DATA = {"x": X, "t": T, "k": K, "y": K > 4, "z": RNG.standard_t(5, 60), "u": np.minimum(K, 9)}
PEERS = {"exponential": stats.expon, "gamma": stats.gamma, "lognormal": stats.lognorm}


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
def test_criteria_and_weights(criterion):
    found, right = th.compare(list(PEERS), X, criterion=criterion), {}
    for name, peer in PEERS.items():
        k = len(params := peer.fit(X, floc=0)) - 1
        penalty = {"aic": 2 * k, "aicc": 2 * k * 60 / (59 - k), "bic": k * np.log(60)}[criterion]
        right[name] = penalty - 2 * peer.logpdf(X, *params).sum()
    assert getattr(found, criterion) == approx(right)
    assert found.names == sorted(right, key=right.get)
    total = sum(np.exp(-value / 2) for value in right.values())
    assert found.weights == approx({name: np.exp(-value / 2) / total for name, value in right.items()})
    assert found.best is found.fits[found.names[0]]


def test_censoring_truncation_and_counts_reach_every_fit():
    keywords = {"right_censored": X > 9, "truncate": (0.01, None), "counts": K}
    found = th.compare(["weibull", th.Gamma()], np.minimum(X, 9), **keywords)
    assert found.loglik["Gamma"] == th.fit("gamma", np.minimum(X, 9), **keywords).loglik


def test_a_failure_is_listed_and_costs_no_other_model_a_row():
    found = th.compare({"<b>": "gamma", "bell": "normal"}, X - 3)
    assert found.names == ["bell", "<b>"]
    assert "above 0" in found.reasons["<b>"]
    assert (found.best.n, found.weights["bell"]) == (60, 1)
    assert "&lt;b&gt;" in found._repr_html_()
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["models"]["<b>"]["aic"] is None
    with pytest.raises(th.DataError, match="No model could be fitted"):
        th.compare(["gamma", "weibull"], X - 3)


def test_a_missing_covariate_is_dropped_for_all():
    data = {"x": X, "t": np.r_[np.nan, T[1:]]}
    found = th.compare(["normal", "Normal(mean='a + b*t', covariates=['t'])"], "x", data=data, missing="drop")
    assert found.loglik["normal"] == approx(th.fit("normal", X[1:]).loglik)


@pytest.mark.parametrize(
    ("x", "present", "absent"),
    [(K, "poisson", "normal"), (X - 3, "gev", "gamma"), (X, "weibull", "beta"), (X / 99, "beta", "poisson")],
)
def test_default_lists(x, present, absent):
    names = th.compare(x=x).names
    assert present in names
    assert absent not in names


def test_groups_equal_single_comparisons():
    table = pd.DataFrame({"x": X, "site": np.repeat(["c", "a", "b"], 20)})
    table.loc[[0, 20], "x"] = -1, np.nan
    with pytest.warns(th.FailedGroupsWarning, match="1 of 3"):
        found = th.compare(["gamma", "normal"], "x", data=table, by="site")
    alone = th.compare(["gamma", "normal"], X[40:])
    assert list(found.best_name) == ["normal", "", alone.best_name]
    assert found.weights["gamma"][2] == approx(alone.weights["gamma"])
    assert found.loglik["normal"][0] == approx(th.fit("normal", table.x[:20]).loglik)
    assert found.to_frame().set_index(["site", "model"]).status["c", "gamma"] == "bad_data"
    assert "missing" in found.report()


def test_stored_comparisons_open():
    stored, test = pickle.loads((Path(__file__).parent / "data" / "comparison_1.pickle").read_bytes())
    fresh = th.compare(["exponential", "gamma", "beta"], [4.1, 3.8, 5.2, 4.6, 4.9])
    assert repr(stored) == repr(fresh) == repr(pickle.loads(pickle.dumps(fresh)))
    assert test.statistic == approx(2 * (fresh.loglik["gamma"] - fresh.loglik["exponential"]))


@pytest.mark.parametrize(
    ("models", "keywords", "words"),
    [
        (["poisson", "normal"], {}, "ranked together"),
        (["gamma", "gamma"], {}, "name of its own"),
        ([], {}, "at least one"),
        (["gamma"], {"criterion": "dic"}, "no criterion"),
        (["gamma"], {"criterion": "aicc"}, "AICc needs"),
    ],
)
def test_refusals(models, keywords, words):
    with pytest.raises(th.ModelError, match=words):
        th.compare(models, [1, 2, 4], **keywords)


def ratio(smaller, larger, x):
    return th.likelihood_ratio_test(*(th.fit(model, x, data=DATA) for model in (smaller, larger)))


def test_the_ratio_of_a_trend_is_that_of_the_sums_of_squares():
    found = ratio("normal", "Normal(mean='a + b*t', covariates=['t'])", "x")
    right = -60 * np.log1p(-(np.corrcoef(X, T)[0, 1] ** 2))
    assert found == approx((right, 1, stats.chi2.sf(right, 1), False))


@pytest.mark.parametrize(
    ("smaller", "larger", "x", "boundary"),
    [
        ("exponential", "gamma", "x", False),
        ("exponential", "gpd", "x", False),
        ("gumbel", "gev", "x", False),
        ("gev", "GEV(loc='a + b*t', covariates=['t'])", "x", False),
        ("bernoulli", "Bernoulli(p='expit(a + b*t)', covariates=['t'])", "y", False),
        ("geometric", "negative_binomial", "k", False),
        ("poisson", "negative_binomial", "k", True),
        ("normal", "student_t", "z", True),
    ],
)
def test_where_one_family_lies_in_another(smaller, larger, x, boundary):
    found = ratio(smaller, larger, x)
    assert (found.df, found.boundary) == (1, boundary)
    assert found.pvalue == approx(stats.chi2.sf(found.statistic, 1) / (1 + boundary))


@pytest.mark.parametrize(
    ("truth", "smaller", "larger"),
    [
        (th.Exponential(rate=2), "exponential", "weibull"),
        (th.Normal(mean=0, sd=2), "Normal(mean=0)", "Normal(mean='m', bounds={'m': (0, None)})"),
    ],
)
def test_the_level_holds(truth, smaller, larger):
    x = truth.sample((4000, 200), rng=1)
    found = th.likelihood_ratio_test(th.fit(smaller, x, axis=1), th.fit(larger, x, axis=1))
    assert (found.pvalue < 0.1).mean() == approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("smaller", "larger", "x", "words"),
    [
        ("exponential", "lognormal", "x", "does not include"),
        ("normal", "gev", "x", "does not include"),
        ("poisson", "normal", "k", "does not include"),
        ("gamma", "exponential", "x", "comes first"),
        ("weibull", "Weibull(loc='loc')", "x", "threshold"),
        ("Uniform(low=0)", "uniform", "x", "end of its support"),
        ("Normal(mean=0)", "Normal(mean='m**2')", "x", "regular"),
        ("Normal(mean=0)", "student_t", "z", "one parameter at a time"),
    ],
)
def test_no_chi_square_where_it_does_not_hold(smaller, larger, x, words):
    with pytest.raises(th.ModelError, match=words):
        ratio(smaller, larger, x)


@pytest.mark.parametrize("other", [{"x": X[1:]}, {"x": 2 * X}, {"x": X, "truncate": (0.01, None)}])
def test_the_data_must_be_the_same(other):
    with pytest.raises(th.DataError, match="different data"):
        th.likelihood_ratio_test(th.fit("exponential", X), th.fit("gamma", **other))


def test_commands(tmp_path, capsys):
    pd.DataFrame({"x": X}).to_csv(path := tmp_path / "x.csv", index=False)
    assert main(["compare", str(path), "--model", "gamma", "--model", "normal", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"]["gamma"]["aic"] == approx(th.fit("gamma", X).aic)
    assert main(["compare", str(path), "--criterion", "bic"]) == 0
    assert "Models by BIC, n = 60" in capsys.readouterr().out
    assert main(["families"]) == 0
    assert "shape, scale, [loc]" in capsys.readouterr().out
