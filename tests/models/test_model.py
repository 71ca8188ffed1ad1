"""Writing a model down, fixing its parameters, and storing it."""

import copy
import pickle
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import thetahat as th
from thetahat.models.families import FAMILIES
from thetahat.models.text import as_model

TREND = th.Normal(mean="a + b*year", covariates=["year"])
STANDARD = th.Normal(mean=0, sd=1)
MODELS = [
    th.Gamma(),
    th.Gamma(mean=15, sd=5),
    th.Gamma(scale="theta", loc=2),
    th.Normal(mean="nu", var="theta").at(theta=0.1 + 0.2),
    th.Normal(mean=-1e300, sd=1e-300),
    th.Normal(mean="sd", sd=2),
    th.StudentT(df=inf),
    th.Weibull(loc="loc"),
    th.Exponential(rate="lambda").at(**{"lambda": 2}),
    th.Exponential(rate="`in`").at(**{"in": 2}),
    th.Exponential(rate="`per day`").at(**{"per day": 2}),
    th.Exponential(rate="µ").at(**{"µ": 2}),  # noqa: PIE804  (Python would read this keyword as Greek mu)
    th.Exponential(rate="self").at(self=2),
    th.Exponential(rate="`a lambda=`"),
    th.Exponential(rate="inf"),
    th.GEV(loc="a + b*`the year's end`", covariates=["the year's end"]),
    th.Binomial(trials="n", p="expit(b0 + b1*dose)", covariates=["dose"]),
    th.Binomial(trials="number tested"),
    th.Binomial(trials="n", p="expit(b*n + c*dose)", covariates=["n", "dose"]),
    th.Binomial(trials=10),
    th.Poisson(rate="s + b", bounds={"s": (0, None), "b": (0, 5)}).at(b=1),
    th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)}).at(alpha=0.5),
    th.Density(logpdf="-lambda*x", support=("start", None), normalize=True),
    th.Density("p*(1 - p)**x", cdf="1 - (1 - p)**(x + 1)", discrete=True),
]


@pytest.mark.parametrize(
    ("model", "free", "fixed"),
    [
        (th.Gamma(), ("shape", "rate"), {}),
        (th.Gamma(rate=None, shape=2), ("rate",), {"shape": 2}),
        (th.Gamma(mean=15, sd=5), (), {"mean": 15, "sd": 5}),
        (th.Gamma(mean="m"), ("shape", "m"), {}),
        (th.Normal(var="theta", mean="nu"), ("nu", "theta"), {}),
        (th.Normal(mean="m", sd="m"), ("m",), {}),
        (th.Weibull(), ("shape", "scale"), {}),
        (th.Weibull(loc="loc"), ("shape", "scale", "loc"), {}),
        (th.Binomial(trials="n"), ("p",), {}),
        (th.Binomial(trials=np.int64(4)), ("p",), {"trials": 4}),
        (TREND, ("a", "b", "sd"), {}),
        (TREND.at(b=0).at(sd=2), ("a",), {"b": 0, "sd": 2}),
        (STANDARD.at(sd=3), (), {"mean": 0, "sd": 3}),
    ],
)
def test_free_and_fixed_names(model, free, fixed):
    assert model.parameters == free
    assert dict(model.params) == fixed


def test_expressions_give_the_arguments():
    model = th.Gamma(shape="2*k", rate="1/sqrt(k)").at(k=4)
    assert model.family == "Gamma"
    assert model.cdf(11) == pytest.approx(stats.gamma(8, scale=2).cdf(11), rel=1e-13)
    assert th.Normal(mean="2*pi", sd="1/4").mean() == 2 * np.pi


def test_covariates_broadcast():
    model, year = TREND.at(a=1, b=0.5, sd=2), np.array([0, 10, 20])
    given, x = {"year": year}, np.array([[1.0], [7.0]])
    assert model.mean(given={"year": 4}) == 3
    assert_allclose(model.sd(given=given), [2, 2, 2])
    assert_allclose(model.cdf(x, given=given), stats.norm(1 + year / 2, 2).cdf(x))
    assert_allclose(model.to_scipy(given=given).mean(), [1, 6, 11])
    assert_allclose(model.sample((4000, 3), rng=0, given=given).mean(axis=0), [1, 6, 11], atol=0.15)
    assert_allclose(model.mean(given={"year": [2, nan]}), [2, nan])


def test_trials_from_a_column():
    model = th.Binomial(trials="n", p="expit(b*dose)", covariates=["dose"]).at(b=0.5)
    given = {"n": [3, 20], "dose": [-1, 2]}
    assert_allclose(model.pdf(2, given=given), stats.binom.pmf(2, [3, 20], special.expit([-0.5, 1])))
    with pytest.raises(th.ModelError, match="whole number"):
        model.mean(given={"n": 2.5, "dose": 0})


def test_a_model_cannot_be_changed():
    values, bounds = np.array([1.0, 2.0]), {"sd": (0, 5)}
    free = th.Normal(bounds=bounds)
    model = free.at(mean=values)
    values[0], bounds["sd"] = 9, (0, 1)
    assert (model.params["mean"][0], model.bounds["sd"], free.parameters) == (1, (0, 5), ("mean", "sd"))
    with pytest.raises(AttributeError):
        model.covariates = ("year",)
    with pytest.raises(AttributeError):
        del model.params
    model.params["sd"] = 1
    assert list(model.params) == ["mean"]
    with pytest.raises(ValueError, match="read-only"):
        model.params["mean"][0] = 3


def test_equality():
    assert len({*MODELS, *MODELS}) == len(MODELS)
    assert th.Normal().at(sd=1, mean=0) == STANDARD != "Normal(mean=0, sd=1)"
    assert th.Normal(mean=[1, 2]) == th.Normal(mean=[1, 2]) != th.Normal(mean=[1, 3])


@pytest.mark.parametrize("model", [*MODELS, th.Normal(mean=[1, nan], sd=2)], ids=repr)
def test_pickles_and_copies(model):
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert (twin, twin.parameters) == (model, model.parameters)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_repr_reads_back(model):
    twin = as_model(repr(model))
    assert (twin, twin.parameters, twin.params) == (model, model.parameters, model.params)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_in_any_letter_case(family):
    rest = "(trials=3)" if family in (th.Binomial, th.BetaBinomial) else ""
    for name in family.__name__, family.__name__.lower(), family.__name__.upper():
        assert type(as_model(name + rest)) is family


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("student_t", th.StudentT()),
        (" Negative Binomial ", th.NegativeBinomial()),
        ("log-normal()", th.LogNormal()),
        ("th.weibull(shape=2)", th.Weibull(shape=2)),
        ("gev(shape=-1e-1,\n loc='m')", th.GEV(loc="m", shape=-0.1)),
        ("Poisson(rate='lambda').at(lambda=2)", th.Poisson(rate="lambda").at(**{"lambda": 2})),
        (th.Gamma, th.Gamma()),
    ],
)
def test_text(text, model):
    assert as_model(text) == model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weibul", "Did you mean 'Weibull'"),
        ("", "no family"),
        ("Normal(", "cannot be read"),
        ("Normal(mean=a)", "in quotes"),
        ("Normal(mean=1, mean=2)", "once"),
        ("Normal(mean=1+2)", "cannot be read"),
        ("Normal(mean=abs(1))", "cannot be read"),
        ("Normal().mean()", "cannot be read"),
        ("Normal().at(1)", "cannot be read"),
        ("Normal(**[1])", "cannot be read"),
        ("Normal(**{1: 2})", "cannot be read"),
        ("Normal(mean='\0')", "cannot be read"),
        ("Normal(0, 1)", "by name"),
        ("Normal(self=1)", "no argument"),
        ("Normal(mean=1j)", "must be a number"),
        ("Density('1', pdf='1')", "once"),
        pytest.param("Normal(mean=" + "9" * 400 + ")", "must be a number", id="huge"),
        pytest.param("Normal(mean=" + "[" * 4000 + "]" * 4000 + ")", "cannot be read", id="deep"),
        pytest.param("Normal(mean=" + "-" * 9000 + "1)", "cannot be read", id="signs"),
        pytest.param("Normal" + " " * 10**6, "limit", id="long"),
        ([1.0, 2.0], "model comes first"),
        (None, "model comes first"),
        (th.Model, "family"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(th.ModelError, match=message):
        as_model(text)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: th.Normal(0, 1), r"Normal\(mean=..., sd=...\)"),
        (lambda: th.Gamma(shap=1), "Did you mean 'shape'"),
        (lambda: th.Gamma(rate=1, scale=1), "together"),
        (lambda: th.Normal(sd=0), "sd to be above 0"),
        (lambda: th.Normal(var=-1), "var to be above 0"),
        (lambda: th.Normal(sd=[1, -1]), "sd to be above 0"),
        (lambda: th.Normal(sd="1 - 2"), "sd to be above 0"),
        (lambda: th.Normal(mean=inf), "finite"),
        (lambda: th.Normal(mean=nan), "must be a number"),
        (lambda: th.Normal(mean=STANDARD), "must be a number"),
        (lambda: th.Normal(mean=[[1], [2, 3]]), "must be a number"),
        (lambda: th.Normal(mean=[1, 2], sd=[1, 2, 3]), "broadcast"),
        (lambda: th.Normal(mean=""), "not arithmetic"),
        (lambda: th.Normal(mean="f(a)"), "function 'f' is unknown"),
        (lambda: th.Uniform(low=2, high=2), "high to be above low"),
        (lambda: th.Beta(mean=0.5, sd=0.6), "Beta needs"),
        (lambda: th.Bernoulli(p=1.1), "between 0 and 1"),
        (lambda: th.Binomial(), "needs trials="),
        (lambda: th.Binomial(trials=2.5), "whole number"),
        (lambda: th.Binomial(trials=inf), "whole number"),
        (lambda: th.Normal(covariates=["year"]), "in no expression"),
        (lambda: th.Normal(covariates=3), "names of columns"),
        (lambda: th.Normal(mean="a*sd", sd=1, covariates=["sd"]), "both a covariate"),
        (lambda: th.Normal(mean="+".join(f"b{i}" for i in range(50))), "limit is 40"),
        (lambda: th.Normal(bounds=(0, 1)), "maps names to pairs"),
        (lambda: th.Normal(bounds=np.array([0, 1])), "maps names to pairs"),
        (lambda: th.Normal(bounds={"sigma": (0, 1)}), "not a parameter"),
        (lambda: th.Normal(bounds={"sd": 1}), "two numbers"),
        (lambda: th.Normal(bounds={"sd": "12"}), "two numbers"),
        (lambda: th.Normal(bounds={"sd": (0, 10**400)}), "two numbers"),
        (lambda: th.Normal(bounds={"sd": (2, 1)}), "must rise"),
        (lambda: th.Normal(bounds={"sd": (nan, 1)}), "must rise"),
        (lambda: th.Normal(bounds={"sd": (-2, 0)}), "leave no value"),
        (lambda: th.Normal(bounds={"sd": (1, 2)}).at(sd=3), "outside its bounds"),
        (lambda: th.Normal().at(sigma=1), "no parameter 'sigma'"),
        (lambda: th.Normal().at(sd="s"), "must be a number"),
        (lambda: th.Poisson(rate="s + b").at(s=1, b=-2), "rate to be at least 0"),
        (lambda: TREND.at(year=2000), "given="),
        (lambda: th.Normal(mean=0).pdf(1), r"\.at\(sd=...\)"),
        (lambda: TREND.at(a=0, b=1, sd=1).mean(), "depends on 'year'"),
        (lambda: TREND.at(a=0, b=1, sd=1).mean(given={"yr": 1}), "not a covariate"),
        (lambda: TREND.at(a=0, b=1, sd=1).mean(given=2050), "maps covariates"),
        (lambda: TREND.at(a=0, b=1, sd=1).mean(given={"year": "soon"}), "must be a number"),
        (lambda: TREND.at(a=[0, 1], b=1, sd=1).mean(given={"year": [1, 2, 3]}), "broadcast"),
        (lambda: th.Poisson(rate="t", covariates="t").mean(given={"t": -1}), "at least 0"),
        (lambda: STANDARD.pdf("1"), "must be a number"),
        (lambda: STANDARD.pdf(None), "must be a number"),
        (lambda: STANDARD.pdf([[1], [2, 3]]), "must be a number"),
        (lambda: STANDARD.at(sd=[1, 2]).pdf([1, 2, 3]), "broadcast"),
        (lambda: STANDARD.quantile(95), "divide by 100"),
        (lambda: STANDARD.isf([0.5, -0.1]), "from 0 to 1"),
        (lambda: STANDARD.sample(-1), "size"),
        (lambda: STANDARD.sample(2.5), "size"),
        (lambda: STANDARD.sample(3, rng="seed"), "rng"),
        (lambda: STANDARD.sample(3, rng=-1), "rng"),
        (lambda: STANDARD.at(mean=[0, nan]).sample(), "no estimate"),
        (lambda: th.Poisson(rate=1e30).sample(), "too large"),
        (lambda: th.Binomial(trials=1e30, p=0.5).sample(), "too large"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(th.Error, match=message):
        mistake()
