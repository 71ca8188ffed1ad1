"""A log-density with a corner, and the curvature that stands in for the one it lacks."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..numerics import corners
from ..numerics.curvature import triangle
from .derivatives import Differentiator, jet
from .elementary import Scaled, absolute
from .primitive import Expr, as_expr, nodes, primitive, substitute, symbol, symbols_in

Place = primitive("place", formula=lambda _: as_expr(0))
"""Zero. It marks where a corner's location enters a formula."""

_bend = primitive("corner_bend", numeric=corners.bend)
_slope = primitive("corner_slope", numeric=corners.slope, partial=lambda _, z: _bend(z))
_typical = primitive("typical", numeric=corners.typical)


def _separate(factoriser: Any, z: Expr) -> Expr | None:
    gap, factor = z.args
    return None if factoriser.varies(gap) else absolute(unmarked(gap)) * factor


corner = primitive("corner", numeric=corners.height, partial=lambda _, z: _slope(z), separate=_separate)
"""The absolute value of what `from_corner` gives."""


def from_corner(x: Expr, loc: Expr, scale: Expr) -> Expr:
    return Scaled(x - loc - Place(loc), 1 / scale)


def unmarked(expression: Expr) -> Expr:
    return substitute(expression, {n: as_expr(0) for n in nodes(expression) if isinstance(n, Place)})


def jet_with_corners(term: Expr, variables: Sequence[Expr], inner: Mapping[Expr, Expr]) -> list[Expr]:
    """As `jet`, but the second derivative in a corner's location is minus the square of the first.

    The two have the same mean, also for censored and truncated values.
    """
    outputs, size, shift = jet(term, variables, inner), len(variables), symbol("shift")
    for place in nodes(term):
        if isinstance(place, Place) and symbols_in(place) & {*variables, *inner}:
            differentiate = Differentiator()
            first = differentiate(substitute(term, {place: shift}), shift)
            excess = first**2 + differentiate(first, shift)
            excess = substitute(excess, {n: as_expr(0) for n in nodes(excess) if isinstance(n, _bend)})
            excess = _typical(substitute(excess, {shift: place}))
            slopes = jet(place.args[0], variables, inner)[1:]
            for at, (i, j) in enumerate(triangle(size), size + 1):
                outputs[at] -= excess * slopes[i] * slopes[j]
    return outputs
