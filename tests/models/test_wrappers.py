"""Mixtures, zero-inflated models and scipy's distributions, against scipy's own functions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

import thetahat as th
from thetahat.models.text import as_model

ZERO = stats.rv_discrete(values=([0], [1]))()
# The model, true values, and the weighted parts in scipy as a function of the parameters.
CASES = {
    "Mixture([Normal(), Normal()])": (
        [0.4, 1, 1, 6, 1.5],
        lambda w, a, s, b, t: [(w, stats.norm(a, s)), (1 - w, stats.norm(b, t))],
    ),
    "Mixture({'peak': Normal(), 'rest': Gamma(scale='s')})": (
        [0.3, 9, 0.5, 2, 1.5],
        lambda w, m, s, k, t: [(w, stats.norm(m, s)), (1 - w, stats.gamma(k, scale=t))],
    ),
    "Mixture([Normal(sd='s'), Normal(sd='s'), Normal(sd='s')])": (
        [0.3, 0.3, 0, 1, 5, 11],
        lambda v, w, a, s, b, c: [
            (v, stats.norm(a, s)),
            (w, stats.norm(b, s)),
            (1 - v - w, stats.norm(c, s)),
        ],
    ),
    "Mixture([Poisson(), Poisson()])": (
        [0.5, 4, 16],
        lambda w, a, b: [(w, stats.poisson(a)), (1 - w, stats.poisson(b))],
    ),
    "ZeroInflated(Poisson())": ([5, 0.15], lambda r, p: [(1 - p, stats.poisson(r)), (p, ZERO)]),
    "ZeroInflated(Gamma())": (
        [2, 0.5, 0.15],
        lambda k, r, p: [(1 - p, stats.gamma(k, scale=1 / r)), (p, ZERO)],
    ),
    "ZeroInflated(Normal())": ([1, 2, 0.15], lambda m, s, p: [(1 - p, stats.norm(m, s)), (p, ZERO)]),
    "from_scipy('fisk')": ([3, 2], lambda c, s: [(1, stats.fisk(c, scale=s))]),
    "from_scipy('genextreme')": ([0.1, 5, 2], lambda *p: [(1, stats.genextreme(*p))]),
    "from_scipy('Normal')": ([5, 2], lambda *p: [(1, stats.norm(*p))]),
    "from_scipy('nbinom')": ([4, 0.3], lambda *p: [(1, stats.nbinom(*p))]),
}
every_case = pytest.mark.parametrize("text", CASES)


def truth_of(text):
    model = as_model(text)
    return model, model.at(**dict(zip(model.parameters, CASES[text][0], strict=True)))


def cdf(parts, x):
    return sum(w * part.cdf(x) for w, part in parts)


def pdf(parts, x):
    masses, densities = ([(w, p) for w, p in parts if hasattr(p.dist, name)] for name in ("pmf", "pdf"))
    mass = sum(w * part.pmf(x) for w, part in masses) + 0 * x
    return np.where(mass > 0, mass, sum(w * part.pdf(x) for w, part in densities))


@every_case
def test_the_distribution(text):
    law, parts = truth_of(text)[1], CASES[text][1](*CASES[text][0])
    shares = np.array([1e-9, 0.01, 0.2, 0.35, 0.5, 0.8, 0.999])
    x = law.quantile(shares)
    assert np.all((cdf(parts, x) >= shares * (1 - 1e-9)) & (cdf(parts, x - 1e-9) <= shares * (1 + 1e-9)))
    assert_allclose(
        [law.pdf(x), law.cdf(x), 1 - law.sf(x)], [pdf(parts, x), *[cdf(parts, x)] * 2], atol=1e-13
    )
    far = law.isf(1e-30 if law.composite else 1e-8)
    assert law.logsf(far) == approx(special.logsumexp([np.log(w) + p.logsf(far) for w, p in parts]))
    mean = sum(w * part.mean() for w, part in parts)
    assert law.mean() == approx(mean)
    assert law.var() == approx(sum(w * (part.var() + (part.mean() - mean) ** 2) for w, part in parts))
    assert law.atom or law.pdf(law.mode()) >= law.pdf(law.quantile(np.linspace(0.01, 0.99, 99))).max()
    drawn = law.sample(20_000, rng=0)
    assert_allclose([(drawn <= v).mean() for v in x], cdf(parts, x), atol=0.012)
    assert as_model(repr(law)) == law == pickle.loads(pickle.dumps(law))


@every_case
@pytest.mark.parametrize("form", ["exact", "censored", "truncated"])
def test_the_maximum_and_its_curvature(text, form):
    model, truth = truth_of(text)
    x, (a, b, c, d) = truth.sample(600, rng=1).astype(float), truth.quantile([0.05, 0.5, 0.6, 0.95])
    window = (-np.inf, truth.quantile(0.99) if form == "truncated" else np.inf)
    low, high = x[x <= window[1]], x[x <= window[1]]
    if form != "exact":
        middle, left, right = (low >= b) & (low <= c), low <= a, low >= d
        low[middle], high[middle], low[left], high[left], low[right], high[right] = (
            b,
            c,
            -np.inf,
            a,
            d,
            np.inf,
        )
    fit, exact = th.fit(model, low=low, high=high, truncate=window), low == high

    def loglik(values):
        parts = CASES[text][1](*values)
        masses = cdf(parts, np.minimum(high[~exact], window[1])) - cdf(parts, low[~exact] - 1e-12)
        return (
            np.log(pdf(parts, low[exact])).sum()
            + np.log(masses).sum()
            - len(low) * np.log(cdf(parts, window[1]))
        )

    top = np.array(list(fit.params.values()))
    assert (fit.status, fit.loglik) == ("ok", approx(loglik(top), abs=1e-7))
    assert fit.loglik > loglik(CASES[text][0])
    for axis in 3e-3 * np.linalg.cholesky(fit.cov).T:
        up, down = loglik(top + axis) - fit.loglik, loglik(top - axis) - fit.loglik
        assert ((up - down) / 6e-3, (up + down) / 9e-6) == approx((0, -1), abs=1e-3)


@every_case
def test_groups_posteriors_and_information(text):
    model, truth = truth_of(text)
    x = truth.sample((2, 500), rng=2)
    fits, fit = th.fit(model, x, axis=1), th.fit(model, x[1])
    assert {name: value[1] for name, value in fits.params.items()} == approx(fit.params, rel=1e-5)
    expected = np.linalg.inv(500 * th.fisher_information(model, at=fit.params)).diagonal() ** 0.5
    assert expected == approx(list(fit.se.values()), rel=0.2)
    ends = {name: np.clip([-50, 50], *model.range_of(name)) for name in model.parameters}
    prior = {name: th.Uniform(low=low, high=high) for name, (low, high) in ends.items()}
    posterior = th.posterior(model, x[1], prior=prior, tolerance=0.01)
    for name, value in fit.params.items():
        assert posterior.marginal(name).median() == approx(value, abs=0.4 * fit.se[name])


def test_names():
    assert th.Mixture(["normal"] * 2, weight1=0.3).parameters == ("mean1", "sd1", "mean2", "sd2")
    assert th.Mixture([th.Normal(mean="2*sd"), th.Normal(sd=1)]).parameters == ("weight1", "sd", "mean2")
    assert th.from_scipy(stats.gamma, loc="t").parameters == ("a", "scale", "t")
    assert th.from_scipy(stats.t).parameters == ("df", "loc", "scale")
    assert th.from_scipy(stats.beta).parameters == ("a", "b")
    assert th.from_scipy(stats.make_distribution(stats.fisk)).parameters == ("c", "scale")
    assert th.from_scipy(stats.gamma(2, scale=3)).mean() == th.from_scipy(2 * stats.Normal(mu=3)).mean() == 6


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_components_are_in_order_in_any_units(unit):
    model, truth = truth_of("Mixture([Normal(), Normal()])")
    x = truth.sample(200, rng=3)
    fit, moved = th.fit(model, x), th.fit(model, (1e6 - x) * unit)
    assert moved.params["weight1"] == approx(1 - fit.params["weight1"], abs=1e-6)
    assert moved.se["sd1"] / unit == approx(fit.se["sd2"], rel=1e-4)
    assert th.fit(model, x, start={"mean1": 6, "mean2": 1}).params == approx(fit.params)


def test_a_posterior_keeps_components_in_order_only_if_the_prior_treats_them_alike():
    model, x = (
        as_model("Mixture([Normal(sd=1), Normal(sd=1)])"),
        np.array([-2.6, -2.0, -1.1, 1.4, 2.2, 2.5, 3.3]),
    )
    w, a, b = np.meshgrid((np.arange(40) + 0.5) / 40, *[np.linspace(-8, 8, 161)] * 2, indexing="ij")
    like = np.prod([w * stats.norm.pdf(v - a) + (1 - w) * stats.norm.pdf(v - b) for v in x], axis=0)
    for centre in 0, 1:
        prior = {
            "weight1": "Beta(a=1, b=1)",
            "mean1": f"Normal(mean={centre}, sd=2)",
            "mean2": "Normal(mean=0, sd=2)",
        }
        posterior, mass = (
            th.posterior(model, x, prior=prior),
            like * stats.norm.pdf(a, centre, 2) * stats.norm.pdf(b, 0, 2),
        )
        assert posterior.log_evidence == approx(np.log(mass.sum() * 0.01 / 40), abs=0.01)
        assert posterior.marginal("mean1").mean() == approx(
            np.average(a if centre else np.minimum(a, b), weights=mass), abs=0.03
        )


def test_covariates():
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    data = {"z": z, "x": rng.gamma(2, np.exp(z)) * (rng.random(400) > special.expit(z))}
    inner, zeros = th.Gamma(scale="exp(a + b*z)", covariates="z"), data["x"] == 0
    fit = th.fit(th.ZeroInflated(inner, p_zero="expit(c + d*z)"), "x", data=data)
    apart = th.fit(inner, data["x"][~zeros], data={"z": z[~zeros]}).params
    apart |= th.fit(th.Bernoulli(p="expit(c + d*z)", covariates="z"), zeros, data=data).params
    assert fit.params == approx(apart, rel=1e-6)
    lines = th.Mixture([th.Normal(mean="a + b*z", covariates="z"), th.Normal()])
    x = np.where(rng.random(400) < 0.6, 3 * z, 8) + rng.normal(size=400)
    assert th.fit(lines, x, data={"z": z}).params["b"] == approx(3, abs=0.2)
    own, theirs = (
        kind(loc="a + b*z", covariates="z")
        for kind in (th.Gumbel, lambda **k: th.from_scipy("gumbel_r", **k))
    )
    assert th.fit(theirs, x, data={"z": z}).se == approx(th.fit(own, x, data={"z": z}).se, rel=1e-5)


def test_a_truncated_mass_at_zero():
    law = th.Truncated("ZeroInflated(Exponential(rate=1), p_zero=0.5)", 0, 1)
    total = 1 - np.exp(-1) / 2
    assert (law.cdf(0), law.quantile(0.3), law.mean()) == approx((0.5 / total, 0, (0.5 - np.exp(-1)) / total))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: th.Mixture(["normal"]), "2 to 8"),
        (lambda: th.Mixture(["normal", "poisson"]), "probabilities to densities"),
        (lambda: th.Mixture(["normal"] * 3).at(weight1=0.6, weight2=0.6), "leave some"),
        (lambda: th.Mixture(["normal"] * 2, mean1=0), "no argument"),
        (lambda: th.fit(th.Mixture(["normal", "uniform"]), [1, 2, 3]), "Fix that end"),
        (lambda: th.compare(["exponential", "ZeroInflated(gamma)"], [0, 1, 2]), "ranked together"),
        (lambda: th.from_scipy("fisc"), "fisk"),
        (lambda: th.from_scipy(np.mean), "scipy's distributions"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(th.ModelError, match=words):
        make()


def test_a_corner_in_scipy_is_not_taken_for_curvature():
    with pytest.raises(th.ConvergenceError):
        th.fit(th.from_scipy(stats.loglaplace), stats.loglaplace.rvs(3, size=101, random_state=0))


def test_wrappers_as_priors():
    x, wide = [0.5, 1.2, 0.1], th.Normal(mean=0, sd=5)
    spiked = th.Mixture([th.Normal(mean=0, sd=0.001), wide], weight1=0.5)
    assert th.posterior("Normal(sd=1)", x, prior=spiked).marginal().mean() == approx(0.0968, abs=1e-4)
    with pytest.raises(th.ModelError, match="mass at 0"):
        th.posterior("Normal(sd=1)", x, prior=th.ZeroInflated(wide, p_zero=0.5))
    zeros, plain = (
        th.posterior(m, [0, 1], prior="Gamma(shape=2, rate=1)")
        for m in ("ZeroInflated(exponential, p_zero=0.5)", "exponential")
    )
    with pytest.raises(th.ModelError, match="one kind"):
        zeros.bayes_factor(plain)


def test_an_instance_of_scipy_survives_pickling():
    prior = stats.Normal(mu=10, sigma=0.5)
    assert pickle.loads(pickle.dumps(th.from_scipy(prior))).mean() == 10
    assert pickle.loads(
        pickle.dumps(th.posterior("Normal(sd=1)", [0], prior=prior))
    ).marginal().mean() == approx(8)


def test_scipy_at_a_sharp_end_and_on_a_circle():
    x = stats.pareto.rvs(3, 0, 5, size=100, random_state=0)
    assert th.fit("from_scipy('pareto')", x).params == approx(
        {"b": 1 / np.log(x / x.min()).mean(), "scale": x.min()}
    )
    assert th.from_scipy(stats.vonmises) == th.VonMises(mean="loc")
    with pytest.raises(th.ModelError, match="whole numbers"):
        th.from_scipy(stats.rv_discrete(values=([0.5, 7], [0.5, 0.5])))
