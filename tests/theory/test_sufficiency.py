"""Factorisations multiply out to the likelihood, and statistics are judged as the textbooks judge them."""

import numpy as np
import pytest
import sympy
from pytest import approx

import thetahat as th
from thetahat.likelihood.chart import chart_of
from thetahat.likelihood.objective import kernel_of
from thetahat.likelihood.terms import EXACT, X
from thetahat.models.families import FAMILIES
from thetahat.theory.textbook import trial_values

Z = np.array([1.0, 2, 0.5, 1, 3])
REDUCED = {
    "normal": ["sum(x)", "sum(x**2)"],
    "Normal(mean='m', var='m')": ["sum(x**2)"],
    "Normal(mean=37.3)": ["sum(x**2 - 373*x/5)"],
    "Gamma(shape=1, loc='c')": ["sum(x)", "min(x)"],
    "Gumbel(scale=0.3333333333333333)": ["sum(exp(-3*x))"],
    "lognormal": ["sum(log(x))", "sum(log(x)**2)"],
    "gamma": ["sum(x)", "sum(log(x))"],
    "Gamma(mean='m', sd='s')": ["sum(x)", "sum(log(x))"],
    "Gamma(shape=2.5)": ["sum(x)"],
    "beta": ["sum(log(x))", "sum(log(1 - x))"],
    "Beta(a='t', b='t')": ["sum(log(x) + log(1 - x))"],
    "Weibull(shape=2)": ["sum(x**2)"],
    "Gumbel(scale=2)": ["sum(exp(-x/2))"],
    "uniform": ["min(x)", "max(x)"],
    "Exponential(loc='t')": ["sum(x)", "min(x)"],
    "Exponential(loc='t', rate=2)": ["min(x)"],
    "bernoulli": ["sum(x)"],
    "Binomial(trials=5)": ["sum(x)"],
    "poisson": ["sum(x)"],
    "geometric": ["sum(x)"],
    "NegativeBinomial(size=2)": ["sum(x)"],
    "Poisson(rate='exp(a + b*z/9)', covariates=['z'])": ["sum(x)", "sum(x*z)"],
    "Bernoulli(p='expit(a + b*z)', covariates=['z'])": ["sum(x)", "sum(x*z)"],
    "Density('a*x**(a - 1)', support=(0, 1), bounds={'a': (0, None)})": ["sum(log(x))"],
}


@pytest.mark.parametrize("text", REDUCED)
def test_g_times_h_is_the_likelihood(text):
    factors = th.factorize(text)
    model, given = factors.model, {"z": Z} if factors.model.covariates else None
    assert factors.statistics == REDUCED[text]
    assert th.is_sufficient(model, factors.statistics) is True
    at = {name: values[0] for name, values in trial_values(model, 1).items()}
    x = model.at(**at).sample(5, rng=0, given=given)

    def value(expression, **more):
        return expression.xreplace(
            {s: sympy.Float(v) for s in expression.free_symbols if (v := (at | more).get(s.name)) is not None}
        )

    def over_rows(expression):
        return [value(expression, x=one, z=z) for one, z in zip(x.tolist(), Z, strict=True)]

    g = factors.g.xreplace(factors.symbols)
    for reduce in sum, min, max:
        g = g.replace(
            lambda e, r=reduce: e.func.__name__ == r.__name__, lambda e, r=reduce: r(over_rows(e.args[0]))
        )
    g = value(g, n=5).replace(
        lambda e: e.func.__name__ == "indicator", lambda e: sympy.Integer(bool(e.args[0]))
    )
    assert float(g * sympy.prod(over_rows(factors.h))) == approx(
        model.at(**at).pdf(x, given=given).prod(), rel=1e-9
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_it_reduces_just_where_the_engine_does(family):
    model = family(trials=5) if "Binomial" in family.__name__ and "Neg" not in family.__name__ else family()
    factors = th.factorize(model)
    assert factors.reduces == (not kernel_of(chart_of(model), EXACT, (X,)).stored)
    assert ("no reduction" in repr(factors)) == (not factors.statistics) == (factors.g is None)


def test_names_stay_text_in_a_notebook():
    page = th.factorize(th.Normal(mean="`<b>$}`", sd="n"))._repr_html_()
    assert "<b>" not in page
    assert r"\text{ b   }" in page
    assert r"\text{n }" in page


@pytest.mark.parametrize(
    ("model", "statistics", "verdict"),
    [
        ("normal", "mean(x); sd(x)", True),
        ("normal", "sd(x)/mean(x); exp(sum(x))", True),
        ("Normal(sd=1)", "sum(x)**3; max(x)", True),
        ("gamma", "mean(x); prod(x)", True),
        ("gamma", "mean(x); log(mean(x)) - mean(log(x))", True),
        ("poisson", "sum(x)**2", True),
        ("bernoulli", "sum(x**2)", True),
        ("uniform", "min(x) + max(x); max(x) - min(x)", True),
        ("Uniform(low=0)", "max(log(x))", True),
        ("Exponential(loc='t')", "min(x); sum(x - min(x))", True),
        ("poisson", "(1 - 1/n)**sum(x)", True),
        ("normal", "mean(x)/sd(x); sd(x)", True),
        ("Normal(sd=1)", "expit(sum(x))", True),
        ("Normal(mean=0.123456789012)", "sum((x - 0.123456789012)**2)", True),
        ("Normal(mean='a + b*x', covariates=['x'])", "mean(x_); sum((x - mean(x))*x_)/var(x); var(x_)", True),
        ("Density('exp(k*cos(x - m))', support=(-3, 3), normalize=True)", "sum(cos(x)); sum(sin(x))", True),
        ("poisson", "sum(x)*min(x); min(x)", False),
        ("poisson", "sum(x)*prod(x); prod(x)", False),
        ("poisson", "sum(x)**min(x); min(x)", False),
        ("poisson", "n", False),
        ("normal", "sum(x) + 1e-12*sum(x**2)", False),
        ("Normal(mean=1e11)", "sum(x)", False),
        ("Normal(sd=1)", "sum(x)*(n - 3)", None),
        ("normal", "mean(x)", False),
        ("Normal(sd=1)", "sum(x)**2", False),
        ("Normal(sd=1)", "abs(mean(x))", False),
        ("Normal(mean=0)", "sum(abs(x))", False),
        ("gamma", "sum(x); sum(x**2)", False),
        ("poisson", "sum(x**2)", False),
        ("bernoulli", "max(x)", False),
        ("uniform", "max(x) - min(x)", False),
        ("Uniform(low=0)", "sum(x)", False),
        ("Exponential(loc='t')", "sum(x)", False),
        ("cauchy", "sum(x); sum(x**2)", False),
        ("weibull", "sum(x); sum(log(x))", False),
        ("Normal(sd=1)", "sum(x) + sum(x)**3", None),
    ],
)
def test_verdicts(model, statistics, verdict):
    assert th.is_sufficient(model, statistics.split(";")) is verdict


@pytest.mark.parametrize(
    ("text", "words"), [("x", "inside sum"), ("sum(x - mean)", "data alone"), (3, "as text")]
)
def test_bad_statistics(text, words):
    with pytest.raises(th.ModelError, match=words):
        th.is_sufficient("normal", [text])
