"""Each family in each data form, against a likelihood written with scipy."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

import thetahat as th
from thetahat.models.families import FAMILIES
from thetahat.models.slots import Location

# The truth, and the same family in scipy as a function of its free parameters.
CASES = {
    "Normal": ({"mean": 5, "sd": 2}, stats.norm),
    "LogNormal": ({"meanlog": 1, "sdlog": 0.6}, lambda m, s: stats.lognorm(s, scale=np.exp(m))),
    "StudentT": ({"df": 2.5, "loc": 5, "scale": 2}, stats.t),
    "Cauchy": ({"loc": 5, "scale": 2}, stats.cauchy),
    "Logistic": ({"loc": 5, "scale": 2}, stats.logistic),
    "Exponential": ({"rate": 0.5}, lambda rate: stats.expon(scale=1 / rate)),
    "Gamma": ({"shape": 2.5, "rate": 0.5}, lambda shape, rate: stats.gamma(shape, scale=1 / rate)),
    "Weibull": ({"shape": 1.7, "scale": 9}, lambda shape, scale: stats.weibull_min(shape, scale=scale)),
    "Gumbel": ({"loc": 5, "scale": 2}, stats.gumbel_r),
    "GumbelMin": ({"loc": 5, "scale": 2}, stats.gumbel_l),
    "InverseGamma": ({"shape": 3.5, "scale": 9}, lambda shape, scale: stats.invgamma(shape, scale=scale)),
    "LogLogistic": ({"shape": 2.7, "scale": 9}, lambda shape, scale: stats.fisk(shape, scale=scale)),
    "BirnbaumSaunders": ({"shape": 0.6, "scale": 9}, lambda c, scale: stats.fatiguelife(c, scale=scale)),
    "HalfNormal": ({"scale": 2}, lambda scale: stats.halfnorm(scale=scale)),
    "Rayleigh": ({"scale": 2}, lambda scale: stats.rayleigh(scale=scale)),
    "GEV": ({"loc": 5, "scale": 2, "shape": 0.1}, lambda m, s, k: stats.genextreme(-k, m, s)),
    "GPD": ({"scale": 3, "shape": 0.2}, lambda s, k: stats.genpareto(k, scale=s)),
    "Laplace": ({"loc": 5, "scale": 2}, stats.laplace),
    "SkewNormal": ({"loc": 5, "scale": 2, "shape": 2.5}, lambda m, s, a: stats.skewnorm(a, m, s)),
    "InverseGaussian": ({"mean": 3, "shape": 7}, lambda m, s: stats.invgauss(m / s, scale=s)),
    "Gompertz": ({"shape": 0.1, "rate": 0.01}, lambda c, r: stats.gompertz(r / c, scale=1 / c)),
    "Rice": ({"nu": 5, "sigma": 2}, lambda v, s: stats.rice(v / s, scale=s)),
    "VonMises": ({"mean": 0.5, "kappa": 6}, lambda m, k: stats.vonmises_line(k, m)),
    "Burr": ({"c": 3, "k": 0.8, "scale": 5}, lambda c, k, s: stats.burr12(c, k, scale=s)),
    "GeneralizedGamma": (
        {"mu": 1, "sigma": 0.5, "q": 0.9},
        lambda m, s, q: stats.gengamma(q**-2, q / s, scale=np.exp(m) * (q * q) ** (s / q)),
    ),
    "PearsonIII": ({"mean": 5, "sd": 2, "skew": 0.6}, lambda m, s, g: stats.pearson3(g, m, s)),
    "Beta": ({"a": 2, "b": 5}, stats.beta),
    "Binomial": ({"p": 0.4, "trials": 30}, lambda p: stats.binom(30, p)),
    "BetaBinomial": ({"a": 3, "b": 5, "trials": 30}, lambda a, b: stats.betabinom(30, a, b)),
    "Geometric": ({"p": 0.1}, lambda p: stats.geom(p, loc=-1)),
    "Poisson": ({"rate": 9}, stats.poisson),
    "NegativeBinomial": ({"mean": 9, "size": 3}, lambda m, r: stats.nbinom(r, r / (r + m))),
}
FORMS = ("exact", "censored", "truncated")
CUT = stats.chi2.ppf(0.95, 1) / 2


def make(name, n=300, seed=1):
    family, truth = getattr(th, name), CASES[name][0]
    return (
        family(trials=truth.get("trials")),
        family(**truth),
        family(**truth).sample(n, rng=seed).astype(float),
    )


def observed(truth, x, form):
    """Closed ranges and a window. Censoring is on the left, on the right and in between."""
    low, high, window = x.copy(), x.copy(), (-np.inf, np.inf)
    a, b, c, d = truth.quantile([0.1, 0.4, 0.6, 0.85])
    if truth.circular and form != "exact":
        low[(x >= b) & (x <= c)], high[(x >= b) & (x <= c)] = b, c
    elif form != "exact":
        low[x <= a], high[x <= a] = -np.inf, a
        low[x >= d], high[x >= d] = d, np.inf
        low[(x >= b) & (x <= c)], high[(x >= b) & (x <= c)] = b, c
    if form == "truncated":
        window = tuple(truth.quantile([0.02, 0.995]))
        seen = (x >= window[0]) & (x <= window[1])
        low, high = low[seen], high[seen]
    return low, high, window


def likelihood(name, discrete, low, high, window):
    def loglik(values):
        law, exact = CASES[name][1](*values), low == high

        def mass(a, b):
            return np.log(law.cdf(b) - law.cdf(a - discrete))

        with np.errstate(all="ignore"):
            total = (law.logpmf if discrete else law.logpdf)(low[exact]).sum()
            total += mass(np.maximum(low, window[0])[~exact], np.minimum(high, window[1])[~exact]).sum()
            return np.nan_to_num(total - len(low) * mass(*np.array(window)), nan=-1e12, neginf=-1e12)

    return loglik


def test_no_family_is_left_out():
    assert {family.__name__ for family in FAMILIES} == {*CASES, "Uniform", "Pareto", "Bernoulli"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [name for name in CASES if name != "Laplace"])
def test_maximum_and_information(name, form):
    model, truth, x = make(name)
    low, high, window = observed(truth, x, form)
    fit = th.fit(model, low=low, high=high, truncate=window)
    loglik, top = likelihood(name, model.discrete, low, high, window), np.array(list(fit.params.values()))
    assert fit.status == "ok"
    assert fit.loglik == approx(loglik(top), abs=1e-8)
    # In axes whitened by our covariance, the slope must be zero and the curvature minus the identity.
    axes, h = np.linalg.cholesky(fit.cov).T, 3e-3
    for i, a in enumerate(axes):
        assert (loglik(top + h * a) - loglik(top - h * a)) / (2 * h) == approx(0, abs=1e-5)
        for j, b in enumerate(axes):
            second = sum(s * t * loglik(top + h * (s * a + t * b)) for s in (1, -1) for t in (1, -1)) / (
                4 * h * h
            )
            assert second == approx(-(i == j), abs=1e-4)
    assert fit.aic == approx(2 * len(top) - 2 * fit.loglik)
    assert fit.bic == approx(len(top) * np.log(len(low)) - 2 * fit.loglik)


@pytest.mark.parametrize("name", CASES)
def test_the_profile_is_at_its_cut_off_at_each_end(name):
    model, truth, x = make(name, 120)
    low, high, window = observed(truth, x, "censored")
    fit = th.fit(model, low=low, high=high)
    loglik, top = likelihood(name, model.discrete, low, high, window), list(fit.params.values())
    for end in filter(np.isfinite, fit.interval(model.parameters[-1])):
        height = loglik([end]) if len(top) == 1 else None
        if height is None:
            near = list(th.fit(model.at(**{model.parameters[-1]: end}), low=low, high=high).params.values())
            best = optimize.minimize(
                lambda rest, end=end: -loglik([*rest, end]), near, method="Nelder-Mead", tol=1e-4
            )
            height = -best.fun
        assert fit.loglik - height == approx(CUT, abs=1e-4)


@pytest.mark.parametrize("name", [name for name in CASES if not getattr(th, name).discrete])
def test_intervals_of_a_quantile_and_of_a_probability_are_one_region(name):
    model, _, x = make(name, 60)
    fit = th.fit(model, x)
    low, high = fit.interval("quantile(0.95)")
    assert fit.interval(f"sf({high!r})").high == approx(0.05, rel=1e-5)
    assert fit.interval(f"cdf({low!r})").high == approx(0.95, rel=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_counts_are_repeated_rows(name):
    model, _, x = make(name, 80)
    counts = np.random.default_rng(0).integers(0, 4, len(x))
    short, long = th.fit(model, x, counts=counts), th.fit(model, np.repeat(x, counts))
    assert short.n == long.n == counts.sum()
    assert short.loglik == approx(long.loglik, abs=1e-9)
    assert short.params == approx(long.params, rel=1e-7)
    assert short.se == approx(long.se, rel=1e-4)


UNITLESS = ("Beta", "VonMises")


@pytest.mark.parametrize("name", [n for n in CASES if not getattr(th, n).discrete and n not in UNITLESS])
@given(power=st.floats(-60, 60), offset=st.floats(-1e6, 1e6), seed=st.integers(0, 99))
def test_units_offset_and_order_change_nothing(name, power, offset, seed):
    model, _, x = make(name, 60, seed)
    unit, offset = 10.0**power, offset * isinstance(model.slots[name == "StudentT"], Location)
    plain, moved = th.fit(model, x), th.fit(model, (x[::-1] + offset) * unit)
    assert moved.status == plain.status
    assert moved.loglik + len(x) * np.log(unit) == approx(plain.loglik, abs=1e-6)
    ends = np.array(list(moved.interval("quantile(0.9)"))) / unit - offset
    assert ends == approx(list(plain.interval("quantile(0.9)")), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", CASES)
@given(seed=st.integers(0, 99), kind=st.sampled_from([np.float32, np.float16, np.int8, np.int16, list]))
def test_the_array_type_and_the_order_change_nothing(name, seed, kind):
    model, _, x = make(name, 150, seed)
    if kind in (np.int8, np.int16):
        assume(name not in UNITLESS)
        x = np.clip(np.ceil(x), -127, 127)
    x = list(x) if kind is list else x.astype(kind)
    plain, typed = th.fit(model, np.array(x, float)), th.fit(model, x[::-1])
    assert (typed.status, typed.loglik) == (plain.status, approx(plain.loglik, abs=1e-7))


@pytest.mark.parametrize("name", CASES)
def test_a_calendar_year_is_as_good_a_covariate_as_any(name):
    model, truth, x = make(name, 200)
    slot = next(s for s in reversed(model.slots) if s.name in model.parameters)
    slot = next(
        (s for s in model.slots if s.name in model.parameters and s.lower < 0 and s.name != "shape"), slot
    )
    link = "expit" if slot.upper == 1 else "exp" if slot.lower == 0 else ""
    arguments = {slot.name: f"{link}(b0 + b1*year)", "trials": truth.params.get("trials")}
    model, years = type(model)(**arguments, covariates=["year"]), np.arange(200.0) % 40
    plain, dated = (th.fit(model, x, data={"year": years + first}) for first in (-20, 1985))
    assert (dated.status, dated.loglik) == ("ok", approx(plain.loglik, abs=1e-7))
    assert list(dated.interval("b1")) == approx(list(plain.interval("b1")), abs=1e-4 * plain.se["b1"])


def test_bernoulli():
    fit = th.fit("bernoulli", [True, False, False, True, False])
    assert fit.params["p"] == approx(0.4, rel=1e-12)
    assert fit.se["p"] == approx((0.4 * 0.6 / 5) ** 0.5, rel=1e-9)


@pytest.mark.parametrize(
    ("other", "quantities"),
    [
        (th.Normal(var="v"), {"v": "sd**2"}),
        (th.Normal(precision="xi"), {"xi": "1/sd**2"}),
        (th.Gamma(scale="scale"), {"scale": "1/rate"}),
        (th.Gamma(mean="m", sd="s"), {"m": "mean()", "s": "sd()"}),
        (th.LogNormal(mean="m", sd="s"), {"m": "mean()", "s": "sd()"}),
        (th.Beta(mean="m", sd="s"), {"m": "mean()", "s": "sd()"}),
        (th.Exponential(mean="m"), {"m": "1/rate"}),
        (th.Weibull(shape="1/sigma", scale="exp(mu)"), {"sigma": "1/shape", "mu": "log(scale)"}),
    ],
    ids=repr,
)
def test_another_parameterisation_is_the_same_fit(other, quantities):
    x = make(other.family, 50)[2]
    fit, usual = th.fit(other, x), th.fit(other.family, x)
    for name, quantity in quantities.items():
        assert fit.estimate(name) == approx(usual.estimate(quantity), rel=1e-5)
        assert list(fit.interval(name)) == approx(list(usual.interval(quantity)), rel=1e-6)


@pytest.mark.parametrize("loc", [None, -40])
def test_pareto(loc):
    y = th.Pareto(shape=3, scale=2).sample(30, rng=0)
    model, x, rate = th.Pareto(loc=loc), y + (loc or 0), 1 / np.log(y / y.min()).mean()
    fit = th.fit(model, x)
    assert (fit.status, fit.params) == ("boundary", approx({"shape": rate, "scale": y.min()}))
    # The ratio of the least value to the scale has an F distribution, on the scale of logarithms.
    exact = y.min() * np.exp(-stats.f.ppf(0.95, 2, 58) / (29 * rate))
    assert fit.interval("scale").low == approx(exact, abs=0.05 * (y.min() - exact))
    with pytest.raises(th.DataError, match="above"):
        th.fit(model, [loc or 0, *x])
    assert th.fit("Pareto(scale=2, loc='l')", y - 40).params["l"] == approx(y.min() - 42)
