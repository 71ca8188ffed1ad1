import pickle
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import thetahat as th

TRUTHS = [
    th.Normal(mean=1e9, sd=1),
    th.Gamma(shape=1e8, rate=1e-3),
    th.Gamma(shape=0.3, rate=2),
    th.LogNormal(meanlog=20, sdlog=0.01),
    th.Exponential(rate=1e-8),
    th.InverseGaussian(mean=3, shape=7),
    th.InverseGamma(shape=3, scale=7),
    th.Beta(a=2, b=1e6),
    th.Uniform(low=1e6, high=1e6 + 1),
    th.Pareto(shape=3, scale=2),
    th.VonMises(mean=3, kappa=40),
    th.Poisson(rate=2e9),
    th.NegativeBinomial(mean=4, size=1),
    th.Bernoulli(p=0.3),
]


def same(found, truth, n):
    assert (found.status, found.n) == (truth.status, n)
    assert found.loglik == approx(truth.loglik, abs=1e-6)
    for name, value in truth.params.items():
        assert found.params[name] == approx(value, abs=1e-6 * np.nan_to_num(truth.se[name]), rel=1e-15)
    assert found.se == approx(truth.se, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("truth", TRUTHS, ids=repr)
@given(seed=st.integers(0, 999))
def test_merging_in_any_order_gives_the_one_pass_answer(truth, seed):
    rng = np.random.default_rng(seed)
    x = truth.sample(400, rng=rng)
    x, cuts = np.sort(x) if seed % 2 else x, np.unique([0, 1, *rng.integers(400, size=4), 400])
    parts = [th.summarize(truth.family, x[a:b]) for a, b in pairwise(cuts)]
    whole = sum(parts[i] for i in rng.permutation(len(parts)))
    same(th.fit(truth.family, whole), th.fit(truth.family, x), 400)


def test_a_summary_is_small_and_serves_every_verb():
    x = th.Gamma(shape=3, rate=2).sample(200_000, rng=0)
    stored = pickle.dumps(th.summarize("gamma", x))
    summary, direct = pickle.loads(stored), th.fit("gamma", x)
    assert (len(stored) < 2000, summary.n) == (True, 200_000)
    fit = pickle.loads(pickle.dumps(th.fit("gamma", summary)))
    assert list(fit.interval("quantile(0.99)")) == approx(list(direct.interval("quantile(0.99)")), rel=1e-9)
    assert th.fit("Gamma(mean='m', sd='s')", summary).params["m"] == approx(x.mean(), rel=1e-10)
    halves = th.posterior("gamma", th.summarize("gamma", x[:999]), prior="flat").update(x[999:])
    assert halves.marginal("rate").sd() == approx(direct.se["rate"], rel=1e-3)


def test_censoring_truncation_counts_and_groups():
    rng = np.random.default_rng(0)
    x, key, counts = 1 + rng.exponential(size=900), rng.integers(3, size=900), rng.integers(4, size=900)
    for model, ends in ("exponential", rng.uniform(1.5, 4, 900)), ("gamma", np.full(900, 3.0)):

        def keywords(rows, ends=ends):
            seen = {"x": np.minimum(x, ends), "right_censored": x > ends, "counts": counts, "by": key}
            return {name: column[rows] for name, column in seen.items()} | {"truncate": (1, None)}

        both = th.summarize(model, **keywords(slice(300))) + th.summarize(model, **keywords(slice(300, None)))
        found, truth = th.fit(model, both), th.fit(model, **keywords(slice(None)))
        assert (found.groups.tolist(), found.n.tolist()) == (truth.groups.tolist(), truth.n.tolist())
        assert found.params["rate"] == approx(truth.params["rate"], rel=1e-8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: th.summarize("weibull", [1, 2, 3]), "No sufficient statistics"),
        (lambda s: th.summarize("student_t", [1, 2, 3]), "No sufficient statistics"),
        (lambda s: th.summarize(th.Mixture(["normal"] * 2), [1, 2, 3]), "No sufficient statistics"),
        (lambda s: th.fit("weibull", s), "lacks statistics"),
        (lambda s: th.fit("normal", s), "lacks statistics"),
        (lambda s: s + th.summarize("normal", [1, 2]), "lacks statistics"),
        (lambda s: s + th.summarize("gamma", [1, 2], truncate=(1, 9)), "truncation"),
        (lambda s: th.fit("gamma", s, counts=[1]), "no keyword"),
        (lambda s: th.fit("gamma", s, method="moments"), "rows themselves"),
        (lambda s: th.fit("gamma", s).goodness_of_fit(), "rows themselves"),
        (lambda s: th.fit("gamma", s).interval("rate", method="bootstrap", kind="nonparametric"), "rows"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(th.Error, match=words):
        call(th.summarize("gamma", np.arange(1, 50)))


def test_a_stored_summary_still_opens():
    summary = pickle.loads((Path(__file__).parent / "summary_2.pickle").read_bytes())
    assert th.fit("normal", summary).params == approx({"mean": 1e9 + 50, "sd": 850**0.5}, rel=1e-12)


def test_keys_are_paired_by_name():
    data = {"i": np.tile([0, 0, 1, 1], 2), "j": np.tile([0, 1, 0, 1], 2)}
    data["x"] = 10 * data["i"] + data["j"] + np.repeat([-1, 1], 4)
    first, second = (th.summarize("normal", "x", by=by, data=data) for by in (["i", "j"], ["j", "i"]))
    assert th.fit("normal", first + second).params["mean"] == pytest.approx([0, 1, 10, 11])
    with pytest.raises(th.DataError, match="grouped by"):
        first + th.summarize("normal", "x", by=["j", "k"], data=data | {"k": data["i"]})


def test_the_hour_that_the_clocks_repeat_is_two_groups():
    hours = pd.date_range("2020-10-25 00:30", periods=3, freq="h", tz="UTC").tz_convert("Europe/Berlin")
    table = pl.from_pandas(pd.DataFrame({"k": hours.repeat(2), "x": [-1, 1, 9, 11, 19, 21]}))
    first, second = (th.summarize("normal", "x", by="k", data=part) for part in (table[:4], table[2:]))
    assert th.fit("normal", first + second).params["mean"] == pytest.approx([0, 10, 20])


def test_truncation_with_a_covariate_keeps_each_normaliser():
    trials = np.random.default_rng(0).integers(3, 30, 600)
    model, x = th.Binomial(trials="t", covariates=["t"]), np.random.default_rng(1).binomial(trials, 0.1)
    data = {"data": {"t": trials[x > 0]}, "truncate": (1, None)}
    assert th.fit(model, th.summarize(model, x[x > 0], **data)).loglik == pytest.approx(
        th.fit(model, x[x > 0], **data).loglik
    )


@pytest.mark.parametrize(
    ("own", "other"), [("gamma", "exponential"), ("normal", "exponential"), ("poisson", "geometric")]
)
def test_a_summary_serves_a_model_whose_statistics_it_spans(own, other):
    x = 1 + np.random.default_rng(0).poisson(9, 500)
    assert th.fit(other, th.summarize(own, x)).loglik == pytest.approx(th.fit(other, x).loglik, abs=1e-8)
    with pytest.raises(th.ModelError, match="lacks"):
        th.fit(own, th.summarize(other, x))
