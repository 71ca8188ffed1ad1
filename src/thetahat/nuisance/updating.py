"""The likelihood under a shared conjugate nuisance, in closed form.

The likelihood times the prior is then the evidence times a density of the prior's own family. Its logarithm
at three values of the nuisance gives that density's two arguments, and so the evidence.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..models.functions import Functions
from ..models.model import Model
from ..models.slots import Arguments
from ..numerics.curvature import triangle
from ..numerics.lanes import Array, Lane
from ..symbolic.derivatives import jet
from ..symbolic.elementary import exp, hold
from ..symbolic.primitive import as_expr, symbol
from ..symbolic.source import compile_values
from .priors import Nuisance


@cache
def _formulas(family: type[Model]) -> tuple[Any, Any]:
    """Of three nodes and the heights of the outer two above the middle one: nodes in the bulk of the density,
    and the jet in those heights of minus its logarithm at the middle node."""
    law = family()
    left, middle, right, *heights = inputs = [symbol(f"input {i}") for i in range(5)]
    (a, b), (c, d) = (law.statistics(node, middle) for node in (left, right))
    determinant = hold(a * d - b * c)
    first, second = hold(heights[0] * d - heights[1] * b), hold(heights[1] * a - heights[0] * c)
    p = law.from_statistics(first / determinant, second / determinant, middle)
    functions = Functions(law.structure, Arguments(**{name: hold(as_expr(e)) for name, e in p.items()}))
    mean, sd = functions.mean(), functions.sd()
    bulk = [
        mean * exp(k * sd / (mean + sd)) if functions.support[0] == 0 else mean + k * sd for k in (-1, 0, 1)
    ]
    return compile_values(bulk, inputs), compile_values(
        jet(-functions.log_density_inside(middle), heights), inputs
    )


class Updating:
    def __init__(self, nuisance: Nuisance) -> None:
        prior = nuisance.distribution
        self._bulk, self._evidence = _formulas(prior._named().family)
        self._first, self._log_prior = nuisance.variate.at(np.array([[-1.0], [0.0], [1.0]])), prior.logpdf

    def log_average(self, likelihood: Callable[[Array, bool], Sequence[Lane]], size: int) -> Lane:
        """``likelihood`` gives jets, or values alone, at nodes of the shape ``(3, problems)``."""
        nodes = self._first
        for _ in range(2):
            # Heights far from the bulk are large, and their differences have few digits.
            left, middle, right = likelihood(nodes, False)[0] + self._log_prior(nodes)
            better = np.array(self._bulk(*nodes, left - middle, right - middle))
            nodes = np.where(better[0] < better[1], better, nodes)
        table = np.array(likelihood(nodes, size > 0))
        table[0] += self._log_prior(nodes)
        found, changes = table[:, 1].copy(), table[:, ::2] - table[:, 1:2]
        value, *slopes, aa, ab, bb = self._evidence(*nodes, *changes[0])
        found[0] += value
        found[1:] += slopes[0] * changes[1:, 0] + slopes[1] * changes[1:, 1]
        for at, (i, j) in enumerate(triangle(size), size + 1):
            (p, q), (r, s) = changes[i + 1], changes[j + 1]
            found[at] += aa * p * r + ab * (p * s + q * r) + bb * q * s
        return found
