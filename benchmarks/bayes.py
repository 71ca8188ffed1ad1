"""Posteriors beside samplers, with the answers checked in the same run.

Usage: python benchmarks/bayes.py [SEED]
"""

import sys
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import surpyval
from numpyro import distributions, infer
from side_by_side import Line, compare, race

import thetahat as th

jax.config.update("jax_enable_x64", True)

WEIBULL_PRIOR = {"shape": th.LogNormal(meanlog=0.5, sdlog=0.7), "scale": th.LogNormal(meanlog=4.5, sdlog=1.0)}


def summaries(post: Any) -> Any:
    """The mean, the sd and the 95% interval of each parameter."""
    marginals = map(post.marginal, post.model.parameters)
    return np.array([[m.mean(), m.sd(), *m.interval()] for m in marginals])


def gev_in_numpyro(x: Any) -> None:
    loc = numpyro.sample("loc", distributions.ImproperUniform(distributions.constraints.real, (), ()))
    log_scale = numpyro.sample(
        "log_scale", distributions.ImproperUniform(distributions.constraints.real, (), ())
    )
    shape = numpyro.sample("shape", distributions.Uniform(-0.5, 0.5))
    t = 1 + shape * (x - loc) / numpyro.deterministic("scale", jnp.exp(log_scale))
    y = jnp.log(jnp.where(t > 0, t, 1.0)) / shape
    numpyro.factor("x", jnp.where(t > 0, -log_scale - (1 + shape) * y - jnp.exp(-y), -jnp.inf).sum())


def gev(rng: np.random.Generator) -> Iterator[Line]:
    x = th.GEV(loc=3.87, scale=0.2, shape=-0.05).sample(65, rng=rng)
    prior = {"loc": "flat", "scale": "1/scale", "shape": th.Uniform(low=-0.5, high=0.5)}
    start = infer.init_to_value(values={"loc": x.mean(), "log_scale": np.log(x.std()), "shape": 0.01})
    sampler = infer.MCMC(
        infer.NUTS(gev_in_numpyro, init_strategy=start),
        num_warmup=1000,
        num_samples=4000,
        progress_bar=False,
        jit_model_args=True,
    )

    def with_numpyro() -> Any:
        sampler.run(jax.random.key(0), x)
        draws = np.array([sampler.get_samples()[name] for name in prior])
        return np.transpose(
            [draws.mean(axis=1), draws.std(axis=1), *np.quantile(draws, [0.025, 0.975], axis=1)]
        )

    ours, finer = (summaries(th.posterior("gev", x, prior=prior, tolerance=t)) for t in (None, 1e-7))
    assert (np.abs(ours - finer)[:, 0] < 1e-4 * ours[:, 1]).all()
    assert (np.abs(ours - with_numpyro())[:, :2] < 0.15 * ours[:, 1:2]).all()
    times = race(lambda: summaries(th.posterior("gev", x, prior=prior)), with_numpyro, rounds=5)
    yield (
        "GEV, n = 65: means, sds and 95% intervals",
        "NumPyro, warm NUTS, 4,000 draws",
        times[0],
        times[1],
        100,
    )


def with_surpyval(t: Any, censored: Any) -> Any:
    """The 95% interval of each parameter."""
    priors = {
        "beta": surpyval.LogNormal.from_params([0.5, 0.7]),
        "alpha": surpyval.LogNormal.from_params([4.5, 1.0]),
    }
    model = surpyval.Weibull.fit_bayes(t, censored, priors=priors)
    return np.array([model.param_cri(name) for name in priors])


def weibull(rng: np.random.Generator) -> Iterator[Line]:
    lives, ends = 100 * rng.weibull(1.8, 50), rng.uniform(50, 200, 50)
    t, censored = np.minimum(lives, ends), (lives > ends).astype(int)

    def ours() -> Any:
        return summaries(th.posterior("weibull", t, right_censored=censored, prior=WEIBULL_PRIOR))

    assert (np.abs(ours()[:, 2:] - with_surpyval(t, censored)) < 0.02 * ours()[:, 1:2]).all()
    times = race(ours, lambda: with_surpyval(t, censored), rounds=5)
    yield "Censored Weibull, n = 50: the same summaries", "SurPyval `fit_bayes`", times[0], times[1], 20


def large_gamma(rng: np.random.Generator) -> Iterator[Line]:
    x = rng.gamma(3.0, 2.0, 10_000_000)

    def ours() -> Any:
        return th.posterior("gamma", x, prior="1/(shape*rate)")

    fit = th.fit("gamma", x)
    assert np.allclose(
        summaries(ours())[:, :2].T, [list(fit.params.values()), list(fit.se.values())], rtol=1e-5
    )
    times = race(ours, lambda: th.fit("gamma", x), rounds=15)
    yield "Gamma, n = 10,000,000", "`th.fit` on the same data", times[0], times[1], 0.5


def groups(rng: np.random.Generator) -> Iterator[Line]:
    x, timed = 100 * rng.weibull(1.8, (10_000, 30)), 5

    def ours() -> Any:
        return summaries(th.posterior("weibull", x, axis=1, prior=WEIBULL_PRIOR))

    def theirs() -> Any:
        return np.stack([with_surpyval(t, np.zeros(30, int)) for t in x[:timed]], axis=-1)

    found = ours()[..., :timed]
    assert (np.abs(found[:, 2:] - theirs()) < 0.02 * found[:, 1:2]).all()
    a, b = race(ours, theirs, rounds=3)
    yield (
        "10,000 Weibull groups of 30: the same summaries",
        "a loop of SurPyval `fit_bayes`",
        a,
        b * len(x) / timed,
        500,
    )


if __name__ == "__main__":
    compare(
        [gev, weibull, large_gamma, groups], ["numpy", "scipy", "jax", "numpyro", "surpyval"], sys.argv[1:]
    )
