"""Profiles, posteriors and risks."""

import numpy as np
import pytest
from scipy import stats

import thetahat as th

X = np.array([1.83, -0.47, 2.91, 0.64, 3.52, 1.2, 2.2, 0.1])


def test_the_profile_of_a_normal_mean(ax, line):
    mean, drawn = th.plot.profile(th.fit("normal", X), "mean", level=0.9, ax=ax).lines[0].get_data()
    assert drawn == pytest.approx(-4 * np.log1p((mean - X.mean()) ** 2 / X.var()), abs=1e-5)
    assert line(ax, "90% cut-off")[1] == pytest.approx(-stats.chi2.ppf(0.9, 1) / 2)


def test_the_cut_off_at_an_end_of_the_support(ax, line):
    th.plot.profile(th.fit("Uniform(low=0)", np.abs(X)), ax=ax)
    assert line(ax, "95% cut-off")[1] == pytest.approx(np.log(0.05), abs=0.01)


def test_contours_on_a_ridge_with_a_third_parameter_profiled(ax, line):
    year = np.arange(2000.0, 2008)
    fit = th.fit(th.Normal(mean="a + b*year", covariates=["year"]), X, data={"year": year})
    a, b = line(th.plot.profile(fit, ("a", "b"), level=0.9, ax=ax), "90% region")
    squares = ((X - a[:, None] - b[:, None] * year) ** 2).sum(axis=1)
    least = np.polyfit(year, X, 1, full=True)[1][0]
    assert 8 * np.log(squares / least) == pytest.approx(stats.chi2.ppf(0.9, 2), abs=1e-3)
    assert (a[0], b[0]) == (a[-1], b[-1])


def test_prior_likelihood_and_posterior(ax, line):
    th.plot.posterior(th.posterior("poisson", [3, 5, 4], prior=th.Gamma(shape=2, rate=1)), level=0.9, ax=ax)
    law = stats.gamma(14, scale=1 / 4)
    for label, truth in ("Prior", stats.gamma(2)), ("Posterior", law):
        x, y = line(ax, label)
        assert y == pytest.approx(truth.pdf(x))
    x, y = line(ax, "Likelihood")
    assert y / (x**12 * np.exp(-3 * x)) == pytest.approx(y.max() / (4**12 * np.exp(-12)), rel=1e-3)
    shaded = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert law.cdf(shaded.max()) - law.cdf(shaded.min()) == pytest.approx(0.9)
    assert law.pdf(shaded.max()) == pytest.approx(law.pdf(shaded.min()))


def test_two_modes(ax, line):
    th.plot.posterior(th.posterior("Cauchy(scale=1)", [-5, 5.5], prior=stats.norm(0, 10)), level=0.8, ax=ax)
    x, y = line(ax, "Likelihood")
    truth = stats.cauchy.pdf(x + 5) * stats.cauchy.pdf(x - 5.5)
    assert y / y.max() == pytest.approx(truth / truth.max())
    assert len(ax.collections[0].get_paths()) == 2


@pytest.mark.parametrize(("prior", "power"), [("jeffreys", -0.5), ("1/rate", -1), ("flat", 0)])
def test_an_improper_prior_has_its_shape(ax, line, prior, power):
    x, y = line(th.plot.posterior(th.posterior("poisson", [3, 5, 4], prior=prior), ax=ax), "Prior (scaled)")
    assert y / y[0] == pytest.approx((x / x[0]) ** power)


def test_a_derived_quantity_has_the_prior_that_is_induced(ax, line):
    th.plot.posterior(
        th.posterior("exponential", [1, 2, 4], prior=th.Gamma(shape=6, rate=9)), "mean()", ax=ax
    )
    x, y = line(ax, "Prior")
    assert y == pytest.approx(stats.invgamma(6, scale=9).pdf(x), abs=0.01)
    x, y = line(ax, "Likelihood")
    assert y / y.max() == pytest.approx((7 / 3 / x) ** 3 * np.exp(3 - 7 / x), rel=1e-4)


def test_a_corner_plot_holds_the_stated_probabilities(rng, line):
    axes = th.plot.posterior(th.posterior("normal", X, prior="1/sd"))
    x, y = line(axes[0, 0], "Posterior")
    assert y == pytest.approx(stats.t(7, X.mean(), stats.sem(X)).pdf(x))
    sd = np.sqrt(8 * X.var() / rng.chisquare(7, 20_000))
    draws = np.c_[rng.normal(X.mean(), sd / 8**0.5), sd]
    shares = [region.get_paths()[0].contains_points(draws).mean() for region in axes[1, 0].collections]
    assert shares == pytest.approx([0.95, 0.5], abs=0.015)


def test_risk_curves_and_their_errors(ax, line):
    at = {"mean": [[0], [5]], "sd": [3, 1, 2]}
    study = th.risk("normal", "ml", at=at, of="mean", n=4, reps=4000)
    sd, mse = line(th.plot.risk(study, at={"mean": 5}, ax=ax), "ml")
    assert sd.tolist() == [1, 2, 3]
    assert mse == pytest.approx(sd**2 / 4, rel=0.08)
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top - mse[-1] == pytest.approx(2 * 9 / 4 * (2 / 4000) ** 0.5, rel=0.15)
    with pytest.raises(th.ModelError, match=r"at=\{'sd': 3\}"):
        th.plot.risk(study)


@pytest.mark.parametrize("mean", ["b", "2*b + 1", "b*z", "b + z", "exp(b*z/9)", "z*exp(b)", "b*exp(-z/9)"])
def test_the_likelihood_however_its_parameter_enters(ax, line, mean):
    given, y = {"z": np.arange(1.0, 9)} if "z" in mean else {}, X + 4
    model = th.Normal(mean=mean, sd=1, covariates=list(given))
    b, drawn = line(
        th.plot.posterior(th.posterior(model, y, data=given or None, prior="Normal(mean=0, sd=3)"), ax=ax),
        "Likelihood",
    )
    truth = stats.norm(model.at(b=b[:, None]).mean(given=given)).pdf(y).prod(axis=1)
    assert drawn / drawn.max() == pytest.approx(truth / truth.max(), abs=1e-9)


def test_the_likelihood_of_a_threshold(ax, line):
    post = th.posterior("Weibull(shape=3, scale=4, loc='t')", X, prior="flat")
    t, drawn = line(th.plot.posterior(post, ax=ax), "Likelihood")
    truth = stats.weibull_min(3, t[:, None], 4).pdf(X).prod(axis=1)
    assert drawn / drawn.max() == pytest.approx(truth / truth.max(), abs=1e-9)
    assert drawn[0] < 0.03 * drawn.max()
