"""Models and priors that defeat a simple rule."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import thetahat as th

STANDARD, SPREAD = th.Normal(mean=0, sd=1), th.LogNormal(meanlog=0, sdlog=1)
CRITERIA = pytest.mark.parametrize("criterion", ["mean", "median"])


def removed(model, prior, criterion="mean"):
    return th.marginalize(
        model, prior if isinstance(prior, dict) else {"nu": prior}, shared=False, criterion=criterion
    )


@CRITERIA
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("atoms", [[0.1, 3], [0.01, 10]])
@pytest.mark.parametrize("mean", ["theta", "theta + nu"])
def test_a_maximum_at_each_cluster(mean, atoms, seed, criterion):
    model = removed(th.Normal(mean=mean, sd="nu"), th.Discrete(atoms), criterion)
    x = np.random.default_rng(seed).normal(1, 3, 8)
    grid = np.r_[np.linspace(-20, 10, 3001), x, np.ravel(x[:, None] - atoms)]
    assert th.fit(model, x).loglik >= model.at(theta=grid[:, None]).logpdf(x).sum(axis=1).max() - 1e-9


@pytest.mark.parametrize("copies", [1, 200])
def test_a_contaminated_normal_ignores_its_outlier(copies):
    model = removed(th.Normal(mean="theta", sd="nu"), th.Discrete([1, 30], probs=[0.9, 0.1]))
    x = np.tile([1, 1.5, 0.5, 0, 2, 1, 1.2, -0.3, 90], copies)
    assert th.fit(model, x).params["theta"] == approx(0.876, abs=0.002)


@pytest.mark.parametrize(
    ("model", "conditional", "method"),
    [
        (th.Density("exp(-abs(x - nu**2))/2"), stats.laplace, "level set"),
        (th.Normal(mean="nu**k", sd=1).at(k=2), stats.norm, "level set"),
        (th.Density("1/(pi*(1 + (x - exp(nu))**2))"), stats.cauchy, "plug-in"),
    ],
    ids=["kink", "power", "location"],
)
def test_monotonicity_is_not_taken_on_trust(model, conditional, method):
    law = removed(model, STANDARD, "median")
    assert law.method == method
    assert law.cdf(0) == approx(conditional.cdf(-1 if method == "plug-in" else -stats.chi2(1).median()))


@CRITERIA
def test_a_narrow_band_of_invalid_values(criterion):
    for model in th.Poisson(rate="nu**2 - 0.0004"), th.Normal(mean="log(nu + 3)", sd=1):
        with pytest.raises(th.ModelError, match="invalid values"):
            removed(model, th.Normal(mean=0.25, sd=1), criterion)


def test_overflow_and_single_points_are_not_invalid():
    law = removed(th.Poisson(rate="exp(nu)"), th.Cauchy(loc=0, scale=1))
    zero = integrate.quad(lambda v: np.exp(-np.exp(v)) * stats.cauchy.pdf(v), -np.inf, 5)[0]
    assert (law.pdf(0), law.sf(0)) == approx((zero, 1 - zero), rel=1e-7)
    assert removed(th.Normal(mean=0, sd="exp(nu)"), th.Cauchy(loc=0, scale=1), "median").sd() == approx(1)
    assert removed(th.Normal(mean=0, sd="abs(nu)"), STANDARD).pdf(1) == approx(special.k0(1) / np.pi)


@CRITERIA
@pytest.mark.parametrize("sd", [4, 8])
def test_a_periodic_nuisance(criterion, sd):
    law = removed(th.Normal(mean="cos(2*pi*nu)", sd=1), th.Normal(mean=0, sd=sd), criterion)
    assert law.cdf(0) == approx(0.5, abs=max(1e-6, law.error(0)))


@CRITERIA
@pytest.mark.parametrize("offset", [1e6, 1e9])
def test_large_offsets(criterion, offset):
    model, x = (
        removed(th.Normal(mean="theta + nu", var="nu"), SPREAD, criterion),
        np.array([0.25, 1.125, 1.875, 2.5, 4]),
    )
    near, far = th.fit(model, x), th.fit(model, x + offset)
    assert (far.loglik, far.params["theta"] - offset) == approx((near.loglik, near.params["theta"]), abs=1e-6)


def test_priors_of_counts_keep_their_atoms_and_their_tails():
    listed = stats.rv_discrete(values=([0, 0.5, 2], [0.2, 0.5, 0.3]))
    assert removed(th.Normal(mean="nu", sd=1), listed(loc=1)).mean() == approx(1.85)
    exact = special.logsumexp(stats.poisson(3).logpmf(np.arange(99)) + stats.norm.logpdf(40, np.arange(99)))
    assert removed(th.Normal(mean="nu", sd=1), th.Poisson(rate=3)).logpdf(40) == approx(exact)
    with pytest.raises(th.ModelError, match="too long a tail"):
        removed(th.Poisson(rate="nu"), stats.zipf(2.5))


def test_a_stretch_that_is_flat_but_for_rounding():
    law, x = (
        removed(th.Normal(mean="abs(nu - 1) + abs(nu + 1)", sd=1), STANDARD, "median"),
        np.linspace(-2, 5, 15),
    )
    assert law.cdf(x) == approx(stats.norm.cdf(x, 2))
    assert law.pdf(x) == approx(stats.norm.pdf(x, 2))


def test_two_heaps_of_equal_mass_are_refused():
    law = removed(th.Normal(mean="a", sd="b"), {"a": th.Discrete([0, 1]), "b": SPREAD}, "median")
    with pytest.raises(th.ConvergenceError, match="no single median"):
        law.cdf(0.3)


def test_a_rough_median_of_a_combination_is_not_passed_off_as_exact():
    law = removed(th.Normal(mean="1000 + a**2 + b**2 + c**2", sd=1), dict.fromkeys("abc", STANDARD), "median")
    assert law.cdf(1002) == approx(special.ndtr(2 - stats.chi2(3).median()), rel=max(law.error(1002), 1e-5))
