"""The mean criterion, against closed forms and scipy's quadrature."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, special, stats

import thetahat as th

STANDARD, SPREAD = th.Normal(mean=0, sd=1), th.LogNormal(meanlog=0, sdlog=0.5)
GAMMA, BETA = th.Gamma(shape=3, rate=1.5), th.Beta(a=3, b=5)
X = np.array([1.83, 0.47, 2.91, 0.64, 3.52, 1.15, 1.28, 2.37, 0.09, 1.74])


def averaged(function, prior):
    return integrate.quad_vec(
        lambda v: function(v) * prior.pdf(v),
        *prior.quantile([1e-15, 1 - 1e-15]),
        epsrel=1e-12,
        points=[prior.median()],
    )[0]


def peak(loglik, low, high):
    return optimize.minimize_scalar(lambda t: -loglik(t), bounds=(low, high), options={"xatol": 1e-9}).x


@pytest.mark.parametrize(
    ("model", "prior", "method"),
    [
        (th.Normal(mean="1 - 2*nu", precision=3), STANDARD, "conjugate"),
        (th.Normal(mean=1, var="2/nu"), GAMMA, "conjugate"),
        (th.Poisson(rate="3*nu"), GAMMA, "conjugate"),
        (th.Exponential(scale="2/nu", loc=-1), th.Gamma(shape=6, rate=2), "conjugate"),
        (th.Binomial(p="nu", trials=6), BETA, "conjugate"),
        (th.Bernoulli(p="nu"), th.Uniform(low=0, high=1), "conjugate"),
        (th.Poisson(rate="1 + nu"), GAMMA, "quadrature"),
        (th.Normal(mean="nu", var="nu"), GAMMA, "quadrature"),
        (th.Normal(mean="nu**2", sd=0.05), STANDARD, "quadrature"),
        (th.Normal(mean="abs(nu)", sd=0.5), STANDARD, "quadrature"),
        (th.Gamma(shape="nu", mean=2), SPREAD, "quadrature"),
        (th.LogNormal(meanlog="nu", sdlog=0.3), BETA, "quadrature"),
        (th.Beta(a="nu", b=2), GAMMA, "quadrature"),
        (th.BetaBinomial(a="nu", b=2, trials=5), GAMMA, "quadrature"),
        (th.GEV(loc="nu", scale=1, shape=-0.2), STANDARD, "quadrature"),
        (th.Truncated(th.Normal(mean="nu", sd=1), lower=0), STANDARD, "quadrature"),
    ],
    ids=str,
)
def test_the_functions_are_averages(model, prior, method):
    law = th.marginalize(model, {"nu": prior}, shared=False)
    assert law.method == method
    x = law.quantile([0.02, 0.45, 0.97])
    for name in "pdf", "cdf", "sf":
        exact = averaged(lambda v, name=name: getattr(model.at(nu=v), name)(x), prior)
        assert getattr(law, name)(x) == approx(exact, rel=1e-8, abs=1e-13)
    first, second = averaged(
        lambda v: np.array([m := model.at(nu=v).mean(), m * m + model.at(nu=v).var()]), prior
    )
    assert (law.mean(), law.var()) == approx((first, second - first**2), rel=1e-7)
    assert law.discrete or law.cdf(x) == approx([0.02, 0.45, 0.97], rel=1e-9)


@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e8])
@pytest.mark.parametrize("sd", [1e-5, 0.2, 30.0])
def test_narrow_wide_and_far(sd, unit):
    law = th.marginalize(th.Normal(sd=sd * unit), {"mean": stats.norm(0, unit)}, shared=False)
    exact = stats.norm(0, np.hypot(sd, 1) * unit)
    x = exact.std() * np.array([-25, -6, 0.3, 2, 12])
    assert law.logpdf(x) == approx(exact.logpdf(x), abs=1e-7)
    assert law.logcdf(x) == approx(exact.logcdf(x), rel=1e-7)


def test_a_support_that_the_nuisance_moves():
    narrow = th.marginalize(th.Uniform(low="nu", high="nu + 0.001"), {"nu": STANDARD}, shared=False)
    assert narrow.pdf(X) == approx((special.ndtr(X) - special.ndtr(X - 0.001)) * 1000, rel=1e-8)
    model = th.Exponential(loc="nu + theta", rate=1)
    fit = th.fit(th.marginalize(model, {"nu": STANDARD}, shared=False), X)
    assert fit.params["theta"] == approx(
        peak(lambda t: stats.exponnorm.logpdf(X, 1, t).sum(), -3, 3), abs=1e-6
    )

    def shared(t):
        return 10 * t + 50 - X.sum() + special.log_ndtr(X.min() - t - 10)

    fit = th.fit(th.marginalize(model, {"nu": STANDARD}, shared=True), X)
    assert fit.params["theta"] == approx(best := peak(shared, -3, 3), abs=1e-6)
    assert fit.loglik == approx(shared(best), abs=1e-8)
    assert th.marginalize(model.at(theta=2), {"nu": GAMMA}, shared=False).quantile(0) == 2


def test_moments_that_do_not_exist():
    assert np.isnan(th.marginalize(th.Normal(sd=1), {"mean": th.Cauchy(loc=0, scale=1)}, shared=False).mean())
    assert th.marginalize(th.Exponential(), {"rate": stats.expon()}, shared=False).mean() == np.inf


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("model", "own", "foreign"),
    [
        (th.Normal(mean="nu", var="theta"), STANDARD, stats.norm()),
        (th.Normal(mean="theta", precision="nu"), GAMMA, stats.gamma(3, scale=1 / 1.5)),
        (th.Exponential(rate="theta*nu"), GAMMA, "nu**2*exp(-1.5*nu)"),
    ],
    ids=["mean", "precision", "rate"],
)
def test_closed_forms_agree_with_quadrature(model, own, foreign, shared):
    if isinstance(foreign, str):
        model = th.Exponential(rate="theta*nu", bounds={"nu": (0, None)})
    exact, numerical = (th.fit(th.marginalize(model, {"nu": p}, shared=shared), X) for p in (own, foreign))
    assert (exact.model.method, numerical.model.method) == ("conjugate", "quadrature")
    assert numerical.loglik == approx(exact.loglik, abs=1e-8)
    assert numerical.params == approx(exact.params, rel=1e-7)
    assert numerical.se == approx(exact.se, rel=1e-5)
    assert list(numerical.interval("cdf(1)")) == approx(list(exact.interval("cdf(1)")), rel=1e-5)


@pytest.mark.parametrize("prior", [STANDARD, stats.norm()], ids=["own", "scipy"])
@pytest.mark.parametrize("n", [1, 10, 200_000])
def test_a_shared_normal(prior, n):
    x = np.random.default_rng(n).normal(4, 2, n)

    def loglik(t):
        rest = n * x.var() / t + n * x.mean() ** 2 / (t + n)
        return -(n * np.log(2 * np.pi) + (n - 1) * np.log(t) + np.log(t + n) + rest) / 2

    fit = th.fit(th.marginalize(th.Normal(mean="nu", var="t"), {"nu": prior}, shared=True), x)
    assert fit.loglik == approx(loglik(fit.params["t"]), rel=1e-11)
    assert fit.params["t"] == approx(peak(loglik, 0.1, 100), rel=1e-5)


@pytest.mark.parametrize("prior", [STANDARD, stats.norm()], ids=["own", "scipy"])
def test_a_spread_of_zero(prior):
    x = [0.5, -0.2, 0.1]
    fit = th.fit(th.marginalize(th.Normal(mean="nu", var="theta"), {"nu": prior}, shared=False), x)
    assert (fit.status, fit.params) == ("boundary", {"theta": 0})
    assert fit.loglik == approx(stats.norm.logpdf(x).sum(), abs=1e-8)
    assert fit.loglik - stats.norm.logpdf(x, 0, (1 + fit.interval().high) ** 0.5).sum() == approx(
        1.9207, abs=1e-4
    )
    assert prior is not STANDARD or fit.distribution.sd() == 1


def test_a_spread_just_above_zero():
    exact = np.geomspace(1e-4, 0.1, 40)
    model = th.marginalize(th.Normal(mean="nu", var="theta"), {"nu": STANDARD}, shared=False)
    assert th.fit(model, np.sqrt(1 + exact)[:, None], axis=1).params["theta"] == approx(exact, abs=1e-8)


@pytest.mark.parametrize("shared", [True, False])
def test_covariates_censoring_counts_and_truncation(shared):
    data = {"x": X.clip(0, 2.5), "out": X > 2.5, "z": np.arange(2000.0, 2010), "k": np.arange(10) % 3 + 1}
    model = th.Weibull(shape=1.5, scale="exp(a + b*z + nu)", covariates="z")
    prior = th.Normal(mean=0, sd=0.3)
    keywords = {"right_censored": "out", "counts": "k", "truncate": (0.05, None)}
    fit = th.fit(th.marginalize(model, {"nu": prior}, shared=shared), "x", data=data, **keywords)

    def loglik(a, b):
        def terms(v):
            law = stats.weibull_min(1.5, scale=np.exp(a + b * data["z"] + v))
            return np.array([np.where(data["out"], law.sf(2.5), law.pdf(data["x"])), law.sf(0.05)])

        if shared:
            return np.log(averaged(lambda v: 1e9 * np.prod(np.divide(*terms(v)) ** data["k"]), prior) / 1e9)
        return data["k"] @ np.log(np.divide(*averaged(terms, prior)))

    a, b = fit.params.values()
    assert fit.loglik == approx(loglik(a, b), abs=1e-8)
    assert all(
        loglik(a - 2005 * s + t, b + s) < fit.loglik
        for s, t in [(1e-3, 0), (-1e-3, 0), (0, 3e-3), (0, -3e-3)]
    )


@pytest.mark.parametrize("shared", [True, False])
def test_several_nuisances_and_atoms(shared):
    atoms = th.Discrete([0.5, 1, 3], probs=[0.2, 0.5, 0.3])
    model = th.Normal(mean="t + a + b", sd="c")
    fit = th.fit(th.marginalize(model, {"a": STANDARD, "b": stats.norm(1, 2), "c": atoms}, shared=shared), X)

    def loglik(t):
        if shared:
            parts = [
                stats.multivariate_normal(cov=5 + c * c * np.eye(10)).logpdf(X - t - 1) for c in atoms.values
            ]
            return special.logsumexp(parts, b=atoms.probs)
        return np.log(stats.norm.pdf(X[:, None], t + 1, np.sqrt(5 + atoms.values**2)) @ atoms.probs).sum()

    assert fit.loglik == approx(loglik(fit.params["t"]), abs=1e-8)
    assert fit.params["t"] == approx(peak(loglik, -3, 3), abs=1e-6)


@pytest.mark.parametrize("shared", [True, False])
def test_groups_each_have_their_own_draw(shared):
    model = th.marginalize(th.Poisson(rate="theta + b"), {"b": GAMMA}, shared=shared)
    counts, keys = np.array([7, 4, 9, 0, 1, 12, 15, 11, 3]), np.array(list("aaabbcccc"))
    grouped = th.fit(model, counts, by=keys)
    for i, key in enumerate("abc"):
        alone = th.fit(model, counts[keys == key])
        assert (grouped.loglik[i], grouped.params["theta"][i]) == approx(
            (alone.loglik, alone.params["theta"])
        )
        assert grouped.interval().high[i] == approx(alone.interval().high)
    assert list(grouped.status) == ["ok", "boundary", "ok"]


def test_sampling_draws_a_shared_nuisance_once_a_sample():
    model, prior = th.Normal(mean="nu", sd=2), {"nu": STANDARD}
    for shared, variance in (True, 1 + 4 / 25), (False, 5 / 25):
        draws = th.marginalize(model, prior, shared=shared).sample((8000, 25), rng=2)
        assert draws.mean(axis=1).var() == approx(variance, rel=0.06)
        assert stats.kstest(draws[:, 0], stats.norm(0, 5**0.5).cdf).pvalue > 0.01


def test_a_posterior_keeps_the_shared_nuisance():
    model, prior = th.Normal(mean="nu", var="theta"), {"theta": "1/theta"}
    joint = th.posterior(model, X, prior=prior | {"nu": STANDARD})
    post = th.posterior(th.marginalize(model, {"nu": STANDARD}, shared=True), X[:6], prior=prior).update(
        X[6:]
    )
    assert list(post.marginal("theta").interval()) == approx(
        list(joint.marginal("theta").interval()), rel=1e-6
    )
    assert post.predictive().cdf(1) == approx(joint.predictive().cdf(1), abs=1e-6)


def test_moments_of_a_redrawn_nuisance():
    model = th.marginalize(th.Poisson(rate="theta + b"), {"b": GAMMA}, shared=False)
    fit = th.fit(model, [7, 4, 9, 6, 5], method="moments")
    assert (fit.params["theta"], fit.se["theta"]) == approx((4.2, ((6.2 + 3 / 1.5**2) / 5) ** 0.5))
