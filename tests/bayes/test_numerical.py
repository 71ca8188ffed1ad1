"""Awkward posteriors whose marginals are known, and calibration by simulation."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th

RNG = np.random.default_rng(1)
X, U, T = RNG.gamma(3, 2, 20), RNG.uniform(0, 5, 10), np.linspace(0, 10, 20)
LEVELS = np.array([0.01, 0.2, 0.5, 0.9, 0.999])
SEPARATED = {"model": "Bernoulli(p='expit(a + b*t)', covariates='t')", "x": T > 5, "data": {"t": T}}


def within_its_error(marginal, truth, most):
    assert np.abs(marginal.cdf(truth.ppf(LEVELS)) - LEVELS).max() <= marginal.error < most


@pytest.mark.parametrize("n", [2, 3, 4])
def test_heavy_tails_and_moments_that_do_not_exist(n):
    x = X[:n]
    post = th.posterior("normal", x, prior="1/sd", method="quadrature")
    mean, truth = post.marginal("mean"), stats.t(n - 1, x.mean(), x.std(ddof=1) / n**0.5)
    within_its_error(mean, truth, 2e-5)
    assert np.isnan(mean.mean()) if n == 2 else mean.mean() == approx(x.mean())
    assert mean.sd() == approx(truth.std(), rel=1e-5) if n == 4 else not np.isfinite(mean.sd())
    assert (post.marginal("sd").mean() == np.inf) == (n == 2)


def test_a_quantity_across_the_axes():
    """A normal quantile is a noncentral t."""
    post = th.posterior("normal", X + 1e7, prior="1/sd")
    truth = stats.nct(19, stats.norm.ppf(0.9) * 20**0.5, X.mean() + 1e7, X.std(ddof=1) / 20**0.5)
    marginal = post.marginal("quantile(0.9)")
    within_its_error(marginal, truth, 1e-7)
    assert marginal.sd() == approx(truth.std(), rel=1e-6)
    assert post.marginal(f"sf({truth.ppf(0.3)})").cdf(0.1) == approx(0.3, abs=1e-7)


def test_a_quantity_that_is_not_monotone():
    post = th.posterior("Normal(sd=2)", [0.5, -1, 1.5, 1], prior="flat")
    marginal = post.marginal("mean**2")
    assert marginal.cdf([1, 4]) == approx(stats.ncx2(1, 0.25).cdf([1, 4]), abs=1e-8)
    assert (marginal.mean(), marginal.mode()) == approx((1.25, 0), abs=1e-8)
    assert np.isnan(post.marginal("1/mean").mean())


def test_a_support_that_moves_and_a_mode_on_its_bound():
    marginal = th.posterior("Uniform(low=0)", U, prior="1/high").marginal()
    within_its_error(marginal, stats.pareto(10, scale=U.max()), 1e-9)
    assert marginal.mode() == U.max()
    assert np.ravel(marginal.hpd(0.9)) == approx([U.max(), U.max() * 10**0.1], rel=1e-8)
    width = th.posterior("uniform", U, prior="1/(high - low)").marginal(f"{np.ptp(U)}/(high - low)")
    within_its_error(width, stats.beta(9, 2), 1e-6)


def test_narrow_modes_far_apart():
    x = np.array([-10, -10.001, 10, 10.02])
    post = th.posterior("Cauchy(scale=0.01)", x, prior="flat")
    grid = np.linspace(-12, 12, 480_001)
    mass = np.exp(stats.cauchy.logpdf(x, grid[:, None], 0.01).sum(axis=1))
    assert post.marginal().cdf(0) == approx(mass[grid < 0].sum() / mass.sum(), abs=1e-7)
    assert len(post.marginal().hpd(0.9)) == 2
    assert np.mean(post.sample(20_000, rng=0)["loc"] < 0) == approx(post.marginal().cdf(0), abs=0.012)
    assert "more than one mode" in post.notes[0]


@pytest.mark.parametrize(
    "case",
    [
        {"model": "poisson", "x": [0, 0], "prior": "1/rate"},
        {"model": "poisson", "x": [0, 0], "prior": "1/rate", "method": "quadrature"},
        {"model": "Poisson(rate='s + 1', bounds={'s': (0, None)})", "x": [9, 8], "prior": "1/s"},
        {"model": "Bernoulli(p='q/2', bounds={'q': (0, 1)})", "x": [0, 0, 1], "prior": "1/(1 - q)"},
        {"model": "normal", "x": [1.0], "prior": "1/sd"},
        {"model": "normal", "x": [1.0, 2.0], "prior": "flat", "method": "quadrature"},
        {"model": "Normal(mean='a + b', sd=1)", "x": X, "prior": "flat"},
        {"model": "student_t", "x": X, "prior": {"df": "flat", "loc": "flat", "scale": "1/scale"}},
        {"model": "weibull", "x": X, "prior": "flat"},
        {"model": "negative_binomial", "x": np.arange(500) % 37, "prior": "1/(size*mean)"},
        {"model": "exponential", "x": np.linspace(0, 0.2, 60), "truncate": (0, 1), "prior": "1/rate"},
        {"model": "student_t", "x": stats.t(2).ppf(np.linspace(0.001, 0.999, 500)), "prior": "1/(df*scale)"},
        {"model": "normal", "x": np.linspace(2, 4, 100), "truncate": (0, None), "prior": "flat"},
        {**SEPARATED, "prior": "flat"},
    ],
    ids=lambda case: f"{case['model']} {case['prior']}",
)
def test_an_improper_posterior(case):
    with pytest.raises(th.ImproperPosteriorError):
        th.posterior(**case)


def test_a_proper_prior_tames_separation():
    post = th.posterior(**SEPARATED, prior=dict.fromkeys("ab", th.Normal(mean=0, sd=10)))
    a, b = np.linspace(-70, 10, 401)[:, None], np.linspace(-3, 15, 721)
    logs = (
        sum(special.log_expit(np.sign(t - 5) * (a + b * t)) for t in T)
        + stats.norm(0, 10).logpdf(a)
        + stats.norm(0, 10).logpdf(b)
    )
    mass = np.exp(logs) * 0.2 * 0.025
    assert (post.log_evidence, post.marginal("b").mean()) == approx(
        (np.log(mass.sum()), (mass * b).sum() / mass.sum()), rel=1e-6
    )


def test_a_moment_that_only_diverges_at_the_priors_edge():
    """The variance of a GEV grows like 1/(1/2 - shape)."""
    prior = {"loc": "flat", "scale": "1/scale", "shape": th.Uniform(low=-0.5, high=0.5)}
    assert th.posterior("gev", X, prior=prior).marginal("var()").mean() == np.inf


def test_a_density_as_text_is_normalised_for_the_evidence():
    text = th.posterior("weibull", X, prior="exp(-shape - scale/10)")
    named = th.posterior("weibull", X, prior={"shape": "Exponential(rate=1)", "scale": stats.expon(scale=10)})
    assert text.bayes_factor(named) == approx(1, abs=1e-7)


@pytest.mark.parametrize("columns", [3, 6])
def test_a_linear_model_of_many_parameters(columns):
    """Under flat x 1/sd each coefficient is Student's t about least squares."""
    design = np.column_stack([np.ones(40), 1990 + RNG.normal(size=(40, columns - 1))])
    y = design[:, 1] + RNG.normal(size=40)
    names = [f"z{i}" for i in range(1, columns)]
    model = th.Normal(mean="b0 + " + " + ".join(f"b{z[1]}*{z}" for z in names), covariates=names)
    post = th.posterior(model, y, data=dict(zip(names, design.T[1:], strict=True)), prior="1/sd")
    assert post.method == ("quadrature" if columns == 3 else "importance")
    centred = design[:, 1:] - design[:, 1:].mean(axis=0)
    slopes, (rss,), *_ = np.linalg.lstsq(centred, y - y.mean())
    truth = stats.t(
        40 - columns, slopes[0], np.sqrt(rss / (40 - columns) * np.linalg.inv(centred.T @ centred)[0, 0])
    )
    marginal = post.marginal("b1")
    within_its_error(marginal, truth, 2 * (1e-4 if columns == 3 else 2e-3))
    assert [marginal.mean(), marginal.sd(), *marginal.hpd(0.9)[0]] == approx(
        [truth.mean(), truth.std(), *truth.interval(0.9)], abs=0.03 * truth.std()
    )


def test_the_pareto_check():
    from thetahat.bayes.importance import pareto_shape

    for shape in 0.2, 0.9:
        assert pareto_shape(stats.genpareto(shape).rvs(200_000, random_state=0)) == approx(shape, abs=0.1)


@pytest.mark.parametrize(
    ("family", "prior", "replicates"),
    [
        (th.Cauchy(scale=1), {"loc": th.Normal(mean=0, sd=3)}, 600),
        (
            th.Weibull(),
            {"shape": th.LogNormal(meanlog=0.5, sdlog=0.5), "scale": th.Gamma(shape=2, rate=0.1)},
            600,
        ),
        (
            th.GEV(),
            {
                "loc": th.Normal(mean=0, sd=1),
                "scale": th.Gamma(shape=5, rate=5),
                "shape": th.Uniform(low=-0.3, high=0.4),
            },
            120,
        ),
    ],
    ids=["one", "two", "three"],
)
def test_calibration_by_simulation(family, prior, replicates):
    """Parameters drawn from the prior have uniform ranks in their posteriors."""
    rng = np.random.default_rng(5)
    truth = {name: distribution.sample(replicates, rng=rng) for name, distribution in prior.items()}
    post = th.posterior(
        family, family.at(**truth).sample((8, replicates), rng=rng), axis=0, prior=prior, tolerance=1e-3
    )
    assert post.method == "quadrature"
    for name, values in (truth | {"quantile(0.9)": family.at(**truth).quantile(0.9)}).items():
        assert stats.kstest(post.marginal(name).cdf(values), "uniform").pvalue > 0.01, name
