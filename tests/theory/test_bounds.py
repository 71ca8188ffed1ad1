"""Information and the bounds from it, against closed forms and the simulated variance of scores."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th
from thetahat.models.families import FAMILIES

WORKED = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())
MUON = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})
VARIANCE, STANDARD = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}
REGULAR = {
    th.Normal(): {"mean": 1, "sd": 2},
    th.LogNormal(): {"meanlog": 1, "sdlog": 0.5},
    th.StudentT(): {"df": 4, "loc": 1, "scale": 2},
    th.Cauchy(): {"loc": 1, "scale": 2},
    th.Logistic(): {"loc": 1, "scale": 2},
    th.Exponential(): {"rate": 0.3},
    th.Gamma(): {"shape": 2.5, "rate": 0.5},
    th.Weibull(): {"shape": 1.7, "scale": 40},
    th.GumbelMin(): {"loc": 1, "scale": 2},
    th.InverseGamma(): {"shape": 3, "scale": 2},
    th.LogLogistic(): {"shape": 3, "scale": 2},
    th.BirnbaumSaunders(): {"shape": 0.7, "scale": 2},
    th.HalfNormal(): {"scale": 2},
    th.Rayleigh(): {"scale": 2},
    th.Gumbel(): {"loc": 1, "scale": 2},
    th.GEV(): {"loc": 1, "scale": 2, "shape": 0.15},
    th.GPD(): {"scale": 2, "shape": 0.2},
    th.Laplace(): {"loc": 1, "scale": 2},
    th.SkewNormal(): {"loc": 1, "scale": 2, "shape": 2},
    th.InverseGaussian(): {"mean": 2, "shape": 5},
    th.Gompertz(): {"shape": 0.5, "rate": 0.2},
    th.Rice(): {"nu": 3, "sigma": 2},
    th.VonMises(): {"mean": 1, "kappa": 2},
    th.Burr(): {"c": 3, "k": 2, "scale": 5},
    th.GeneralizedGamma(): {"mu": 1, "sigma": 0.5, "q": 0.7},
    th.PearsonIII(): {"mean": 5, "sd": 2, "skew": 0.5},
    th.Beta(): {"a": 2, "b": 3.5},
    th.Bernoulli(): {"p": 0.3},
    th.Binomial(trials=12): {"p": 0.3},
    th.BetaBinomial(trials=12): {"a": 2, "b": 3.5},
    th.Poisson(): {"rate": 6},
    th.Geometric(): {"p": 0.2},
    th.NegativeBinomial(): {"mean": 6, "size": 2},
}


def test_every_regular_family_is_listed():
    assert {type(model) for model in REGULAR} == set(FAMILIES) - {th.Uniform, th.Pareto}


@pytest.mark.parametrize("scheme", ["complete", "censored", "truncated", "both"])
@pytest.mark.parametrize("model", REGULAR, ids=str)
def test_the_information_is_the_variance_of_the_score(model, scheme):
    at, step = REGULAR[model], int(model.discrete)
    law = model.at(**at)
    if model.circular and scheme != "complete":
        with pytest.raises(th.ModelError, match="Angles"):
            th.fisher_information(model, at=at, censor=2.0)
        return
    lower, left, right = law.quantile([0.15, 0.4, 0.8]) if model.family != "Bernoulli" else (0, -1, 1)
    lower = lower if scheme in ("truncated", "both") else None
    left, right = left if scheme == "both" else None, right if scheme in ("censored", "both") else None
    x = law.sample(200_000, rng=0)
    x = x if lower is None else x[x >= lower]

    def loglik(law):
        before = 0.0 if lower is None else law.cdf(lower - step)
        terms = (
            law.logpdf(x) if right is None else np.where(x >= right, law.logsf(right - step), law.logpdf(x))
        )
        terms = (
            terms if left is None or left < 0 else np.where(x <= left, np.log(law.cdf(left) - before), terms)
        )
        return terms - np.log1p(-before)

    left = None if left is not None and left < 0 else left
    scores = [
        (loglik(law.at(**{k: v + 1e-6})) - loglik(law.at(**{k: v - 1e-6}))) / 2e-6 for k, v in at.items()
    ]
    products = np.einsum("in,jn->ijn", scores, scores)
    found = th.fisher_information(model, at=at, censor=(left, right), truncate=(lower, None))
    assert (np.abs(found - products.mean(axis=2)) < 4 * products.std(axis=2) / len(x) ** 0.5 + 1e-8).all()


@pytest.mark.parametrize("model", [model for model in REGULAR if not model.circular], ids=str)
def test_a_remote_limit_changes_nothing(model):
    at = REGULAR[model]
    complete, limited = th.fisher_information(model, at=at), th.fisher_information(model, at=at, censor=1e100)
    assert limited == approx(complete, rel=1e-7, abs=1e-9 * complete.max())


def test_the_muon():
    table, near_zero = WORKED["muon"]["table"], WORKED["muon"]["information_near_zero"]
    at = {"alpha": [row["alpha"] for row in table]}
    assert th.fisher_information(MUON, at=at)[:, 0, 0] == approx(
        [r["fisher_information"] for r in table], rel=1e-9
    )
    assert th.efficiency(MUON, "moments", at=at) == approx([row["efficiency"] for row in table], rel=1e-9)
    for row in near_zero:
        assert th.fisher_information(MUON, at={"alpha": row["alpha"]}) == approx(row["value"], rel=1e-12)
    assert th.fisher_information(MUON, at={"alpha": [-1, 1]}).ravel().tolist() == [np.inf, np.inf]


def test_the_poisson_bound():
    for row in WORKED["cramer_rao"]["poisson"]:
        at = {"rate": row["rate"]}
        assert th.fisher_information("poisson", at=at) == approx(row["information"], rel=1e-12)
        assert th.cramer_rao("poisson", at=at, n=row["n"]) == approx(row["bound"], rel=1e-12)


@pytest.mark.parametrize(
    ("key", "model", "at", "of"),
    [
        ("poisson_prob_zero", "poisson", {"rate": 2}, "exp(-rate)"),
        ("bernoulli_p_squared", "bernoulli", {"p": 0.3}, "p**2"),
        ("exponential_survival", "exponential", {"rate": 0.5}, "sf(2)"),
    ],
)
def test_bounds_of_quantities(key, model, at, of):
    assert th.cramer_rao(model, at=at, n=10, of=of) == approx(
        WORKED["rao_blackwell"][key]["cramer_rao"], rel=1e-12
    )


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_a_grid_and_unknown_other_parameters(unit):
    shape, rate = np.array([[0.1], [3.0], [1e4]]), np.array([1, 7]) / unit
    at = {"shape": shape, "rate": rate}
    assert th.fisher_information("gamma", at=at, n=3)[..., 0, 1] == approx(-3 / rate + 0 * shape)
    exact = shape / (shape * special.polygamma(1, shape) - 1) + 0 * rate
    assert th.cramer_rao("gamma", at=at, of="shape") == approx(exact, rel=1e-8)
    assert th.cramer_rao("gamma", at=at, of="mean()", n=5) == approx(shape / rate**2 / 5, rel=1e-8)


def test_censoring_and_truncation_in_closed_form():
    exact = -np.expm1(-1) / 4
    assert th.fisher_information("exponential", at={"rate": 2}, censor=0.5) == approx(exact, rel=1e-9)
    assert th.fisher_information("exponential", at={"rate": 2}, censor=100.5, truncate=(100, None)) == approx(
        exact
    )
    assert th.fisher_information("exponential", at={"rate": 2}, censor=[0.5, 1e3]) == approx(
        (exact + 0.25) / 2
    )
    assert th.fisher_information("poisson", at={"rate": 2}, censor=1) == approx(1 / np.expm1(2))
    at = {"mean": 1, "sd": 2}
    cut = th.fisher_information(th.Truncated("normal", 0, 3), at=at)
    assert th.fisher_information("normal", at=at, truncate=(0, 3)) == approx(cut, rel=1e-8)


def test_a_design():
    years = 1.7e9 + np.arange(10)
    line, at = th.Normal(mean="a + b*t", covariates="t"), {"a": 1, "b": 2, "sd": 3}
    assert th.cramer_rao(line, at=at, design={"t": years}, n=20, of="b") == approx(9 / 165, rel=1e-6)
    ahead = th.cramer_rao(line, at=at, design={"t": years}, n=10, of="mean()", given={"t": years[-1]})
    assert ahead == approx(9 * (0.1 + 4.5**2 / 82.5), rel=1e-6)
    doses = pl.DataFrame({"dose": [-1.0, 0, 2], "k": [5, 8, 3]})
    model = th.Binomial(trials="k", p="expit(a + b*dose)", covariates="dose")
    p, rows = special.expit(0.5 + doses["dose"].to_numpy()), np.c_[np.ones(3), doses["dose"]]
    exact = rows.T * doses["k"].to_numpy() * p * (1 - p) @ rows / 3
    assert th.fisher_information(model, at={"a": 0.5, "b": 1}, design=doses) == approx(exact)
    with pytest.raises(th.NotIdentifiedError, match="add rows"):
        th.cramer_rao(line, at=at, design={"t": [3, 3]}, of="b")
    assert th.cramer_rao(line, at=at, given={"t": 3}, of="mean()") == approx(9)


def test_marginal_models():
    shared = th.marginalize(VARIANCE, STANDARD, shared=True)
    assert th.fisher_information(shared, at={"theta": 2}, n=10) == approx(9 / 8 + 1 / 288, rel=1e-7)
    with pytest.raises(th.ModelError, match="n="):
        th.fisher_information(shared, at={"theta": 2})
    for prior in STANDARD, {"nu": stats.norm()}:
        redrawn = th.marginalize(VARIANCE, prior, shared=False)
        assert th.fisher_information(redrawn, at={"theta": 2}) == approx(1 / 18, rel=1e-7)
    signal = th.Poisson(rate="s + b"), {"b": th.Gamma(shape=3, rate=1.5)}
    one, other = (
        th.fisher_information(th.marginalize(*signal, shared=k), at={"s": 4}, n=1) for k in (True, False)
    )
    assert one == approx(other, rel=2e-3)


def test_sample_sizes():
    assert th.sample_size("normal", at={"mean": 0, "sd": [3, 3.01]}, of="mean", se=0.5).tolist() == [36, 37]
    assert th.sample_size("exponential", at={"rate": 1e-3}, of="quantile(0.1)", within=0.1) == 385
    plan = {"at": {"shape": 2, "scale": 1000}, "of": "quantile(0.1)", "censor": 500}
    n = th.sample_size("weibull", se=50, **plan)
    assert th.cramer_rao("weibull", n=n, **plan) <= 2500 < th.cramer_rao("weibull", n=n - 1, **plan)
    offset = th.marginalize(th.Normal(mean="m + nu", sd=2), STANDARD, shared=True)
    assert th.sample_size(offset, at={"m": 0}, se=1.1) == 20


@pytest.mark.parametrize(
    ("model", "at", "words"),
    [
        ("Uniform(low=0)", {"high": 3}, "support moves"),
        ("Exponential(rate=1, loc='t')", {"t": 0}, "support moves"),
        ("GEV(scale=1, shape=-0.5)", {"loc": 0}, "infinite"),
        ("GPD(shape=-0.7)", {"scale": 1}, "infinite"),
        ("Gamma(shape=2, rate=1, loc='t')", {"t": 0}, "infinite"),
        ("poisson", {"rate": [1, 0]}, "at rate = 0"),
        (MUON, {"alpha": 1}, "infinite"),
    ],
    ids=str,
)
def test_where_the_bound_does_not_apply(model, at, words):
    with pytest.raises(th.ModelError, match=words):
        th.cramer_rao(model, at=at, n=10)
    with pytest.raises(th.ModelError, match=words):
        th.sample_size(model, at=at, se=0.1)


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"at": {"shape": 1}}, "none for rate"),
        ({"at": {"shape": 1, "rate": -1}}, "above 0"),
        ({"at": {"shape": 1, "rate": 1, "z": 1}}, "not free"),
        ({"of": None}, "which quantity"),
        ({"n": 0}, "whole number"),
        ({"truncate": 3}, "a pair"),
        ({"censor": (3, 1)}, "must rise"),
        ({"truncate": (-2, -1)}, "no probability"),
        ({"design": {"z": [1]}}, "no covariates"),
    ],
)
def test_bad_requests(request_, words):
    with pytest.raises(th.ModelError, match=words):
        th.cramer_rao("gamma", **{"at": {"shape": 1, "rate": 1}, "of": "shape"} | request_)
