"""The prior density of one quantity, where it has one."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..bayes.priors import Prior
from ..errors import Error
from ..estimation.quantities import Target
from ..models.priors import method_of
from ..numerics.lanes import Array
from ..symbolic.parser import build
from ..symbolic.primitive import as_expr, symbol
from ..symbolic.source import compile_values
from ..theory.bounds import fisher_information

_BINS = 100


def prior_curve(prior: Prior, target: Target, x: Array) -> tuple[Array, Array, bool] | None:
    """Values within the range of ``x``, the density there, and whether it is normalised."""
    name, laws = target.text.strip().strip("`"), prior.own | prior.foreign
    if name not in prior.model.parameters:
        return (*_induced(prior, target, x), True) if prior.normalized else None
    low, high = prior.model.range_of(name)
    x = x[(x > low) & (x < high)]
    for owner, tree in prior.texts.items():
        names = {*tree.labels("name"), *(prior.model.parameters if owner is None else [owner])}
        if name in names and len(names) > 1:
            return None
    if name in laws:
        return x, laws[name].pdf(x) / prior.shares()[name], True
    if name in prior.flat:
        return x, np.full(len(x), 1 / (high - low) or 1.0), bool(np.isfinite(high - low))
    if name in prior.texts:
        density = as_expr(build(prior.texts[name], {name: symbol(name)}))
        return x, compile_values([density], [symbol(name)])(x)[0] + 0 * x, False
    if len(prior.model.parameters) == 1:
        with suppress(Error):
            return x, np.sqrt(np.ravel(fisher_information(prior.model, at={name: x}))), False
    return None


def _induced(prior: Prior, target: Target, x: Array) -> tuple[Array, Array]:
    """From the quantity's values at quasi-random points of the prior."""
    from scipy.stats import qmc

    model, laws = prior.model, prior.own | prior.foreign
    shares = qmc.Sobol(len(model.parameters), rng=0).random_base2(17).T
    points: list[Any] = []
    for name, share in zip(model.parameters, shares, strict=True):
        low, high = laws[name].cdf(np.array(model.range_of(name), float))
        points.append(method_of(laws[name], "quantile", "ppf", "icdf")(low + share * (high - low)))
    values = target.at(model, points)
    values = values[np.isfinite(values)]
    # No bin may straddle an end of the quantity's range.
    low, high = max(x[0], values.min(initial=np.inf)), min(x[-1], values.max(initial=-np.inf))
    counts, edges = np.histogram(values, _BINS, (low, high) if low < high else (x[0], x[-1]))
    return (edges[1:] + edges[:-1]) / 2, counts / shares.shape[1] / np.diff(edges)
