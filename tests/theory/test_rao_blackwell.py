"""Improved estimators, against the textbooks' formulas."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import thetahat as th

WORKED = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())["rao_blackwell"]
X = np.array(WORKED["uniform_upper_end"]["data"])
COUNTS = np.array(WORKED["poisson_prob_zero"]["data"])
CASES = {
    "poisson_prob_zero": ("poisson", lambda x: x[..., 0] == 0, {"rate": 2}, "pdf(0)"),
    "bernoulli_p_squared": ("bernoulli", lambda x: x[..., 0] * x[..., 1], {"p": 0.3}, "p**2"),
    "uniform_upper_end": ("Uniform(low=0)", lambda x: 2 * x.mean(axis=-1), {"high": 3}, "high"),
    "exponential_survival": ("exponential", lambda x: x[..., 0] > 2, {"rate": 0.5}, "sf(2)"),
}


def is_zero(x):
    return x[..., 0] == 0


def below_one(x):
    return x[..., 0] < 1


@pytest.mark.parametrize("key", CASES)
def test_the_worked_examples(key):
    (model, crude, at, of), case = CASES[key], WORKED[key]
    improved = th.rao_blackwell(model, crude)
    found = improved(case.get("data", [1] * 13 + [0] * 7))
    assert found == approx(case.get("estimate") or case["estimate_n20_T13"], abs=4 * found.error + 1e-12)
    study = th.risk(model, {"crude": crude, "improved": improved}, at=at, of=of, n=10, reps=40_000)
    for name in "crude", "improved":
        assert study.variance[name] == approx(case[f"var_{name}"], abs=4 * study.se.variance[name])


@pytest.mark.parametrize(
    ("model", "estimator", "x", "exact"),
    [
        ("poisson", is_zero, [25] * 21 + [24] * 2, WORKED["poisson_prob_zero"]["estimate_on_asbestos"]),
        ("poisson", lambda x: x[..., -1] * x[..., 2], COUNTS, 18 * 17 / 100),
        ("poisson", lambda x: x.var(axis=-1, ddof=1), [2, 0, 3, 1], 1.5),
        ("poisson", is_zero, [0, 0], 1),
        (
            "poisson",
            lambda x: (x[:, :2] == [190, 215]).all(axis=1),
            [200] * 4,
            stats.multinomial(800, [0.25, 0.25, 0.5]).pmf([190, 215, 395]),
        ),
        ("poisson", lambda x: x[..., 0] > 20_100, [20_000] * 10, stats.binom(200_000, 0.1).sf(20_100)),
        ("poisson", lambda x: x[..., 0], [7], 7),
        ("Binomial(trials=4)", is_zero, COUNTS, stats.hypergeom(40, 18, 4).pmf(0)),
        ("geometric", is_zero, COUNTS, 9 / 27),
        ("NegativeBinomial(size=2.5)", is_zero, COUNTS, stats.betabinom(18, 2.5, 22.5).pmf(0)),
        (th.Truncated("poisson", lower=1), lambda x: x[..., 0] == 1, [1, 3], 4 / 14),
    ],
)
def test_counts_are_summed_exactly(model, estimator, x, exact):
    found = th.rao_blackwell(model, estimator)(x)
    assert (found, found.error) == (approx(exact, rel=1e-10), 0)


def normal_share(x, point):
    n = len(x)
    return stats.beta(n / 2 - 1, n / 2 - 1).cdf((1 + (point - x.mean()) / x.std() / (n - 1) ** 0.5) / 2)


@pytest.mark.parametrize(
    ("model", "estimator", "x", "exact"),
    [
        ("poisson", lambda x: x.var(axis=-1, ddof=1), 3 * COUNTS, 5.4),
        ("Normal(sd=2)", below_one, X, stats.norm.cdf(1, X.mean(), 2 * 0.9**0.5)),
        ("Normal(mean=1)", lambda x: (x[..., 0] - 1) ** 2, X, ((X - 1) ** 2).mean()),
        ("normal", below_one, X, normal_share(X, 1)),
        ("lognormal", below_one, X, normal_share(np.log(X), 0)),
        ("Gamma(shape=2.5)", below_one, X, stats.beta(2.5, 22.5).cdf(1 / X.sum())),
        ("Weibull(shape=2)", below_one, X, 1 - (1 - 1 / (X**2).sum()) ** 9),
        ("Exponential(loc=0.2)", below_one, X, 1 - (1 - 0.8 / (X - 0.2).sum()) ** 9),
        ("Exponential(loc='t')", below_one, X, 1 - 0.9 * (1 - 0.7 / (X - 0.3).sum()) ** 8),
        ("Exponential(loc='t', rate=1)", below_one, X, 1 - 0.9 * np.exp(-0.7)),
        ("uniform", below_one, X, 0.1 + 0.8 * 0.7 / 2.6),
    ],
)
def test_draws_report_their_error(model, estimator, x, exact):
    found = th.rao_blackwell(model, estimator)(x)
    assert 0 < found.error < 0.005 * max(exact, 1)
    assert found == approx(exact, abs=4 * found.error)


def test_a_gamma_with_both_parameters_free():
    """Given the sum s and product p of three values, one has the density 1/(x sqrt((s - x)**2 - 4p/x))."""
    x = np.array([0.2, 1.1, 3.0])
    low, high, _ = np.sort(np.roots([1, -2 * x.sum(), x.sum() ** 2, -4 * x.prod()]))

    def moment(k):
        def integrand(v):
            return v ** (k - 0.5) / np.sqrt(2 * x.sum() - low - high - v)

        return integrate.quad(integrand, low, high, weight="alg", wvar=(-0.5, -0.5))[0]

    found = th.rao_blackwell("gamma", lambda x: x[..., 0] ** 2)(x)
    assert found == approx(moment(2) / moment(0), abs=4 * found.error)
    assert th.rao_blackwell("gamma", lambda x: np.log(x).sum(axis=-1), draws=100)(X) == approx(
        np.log(X).sum()
    )


def test_a_gamma_with_its_shape_alone_free():
    x = np.array([0.2, 1.1])

    def moment(k):
        return integrate.quad(lambda v: v ** (k - 1) * np.exp(-3 * (v + x.prod() / v)), 0, np.inf)[0]

    found = th.rao_blackwell("Gamma(rate=3)", lambda x: x[..., 0])(x)
    assert found == approx(moment(1) / moment(0), abs=4 * found.error)


@pytest.mark.parametrize("offset", [1e4, 1e8])
def test_a_tight_gamma_sample_is_nearly_normal(offset):
    found = th.rao_blackwell("gamma", lambda x: x.var(axis=-1), draws=2000)(offset + np.array([1, 2, 4, 7]))
    assert found == approx(5.25, rel=1e-3)


def test_a_step_in_the_statistic_and_an_event_that_no_draw_meets():
    x = np.random.default_rng(1).random((1000, 4))
    assert th.rao_blackwell("Uniform(low=0)", lambda x: x.max(axis=-1) > 0.8)(x) == approx(
        1.0 * (x.max(axis=1) > 0.8)
    )
    assert th.rao_blackwell("exponential", lambda x: x[..., 0] > 16)([1] * 30).error > 2.5e-10


def test_many_samples_at_once():
    x = np.random.default_rng(0).exponential(2, (30, 40, 10))
    found = th.rao_blackwell("exponential", lambda x: x[..., 0] > 2)(x)
    assert found.shape == found.error.shape == (30, 40)
    assert (np.abs(found - (1 - 2 / x.sum(axis=-1)) ** 9) < 5 * found.error).all()


def test_refusals():
    for model, words in ("cauchy", "do not reduce"), ("beta", "not known"), ("Gamma(mean=3)", "not known"):
        with pytest.raises(th.ModelError, match=words):
            th.rao_blackwell(model, below_one)
    for x in [1, -2], [1.5], [1, np.nan], np.ma.array([1, 9], mask=[0, 1]), [], 3:
        with pytest.raises(th.DataError):
            th.rao_blackwell("poisson", is_zero)(x)
