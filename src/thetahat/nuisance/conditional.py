"""A model given its nuisances, as a function of them and of plain arguments: what a criterion works on."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import sympy

from ..models.functions import Functions
from ..models.slots import Arguments, Location
from ..models.structure import Structure
from ..numerics.averaging import OUTSIDE
from ..numerics.differences import differenced_jet
from ..numerics.lanes import Array, Lane
from ..numerics.tabulation import tabulated
from ..symbolic.bundles import Abstraction, bundled
from ..symbolic.derivatives import Differentiator, jet
from ..symbolic.elementary import INFINITY, Exp, LogExpit, absolute, cos, hold, if_negative, sign, sin, tan
from ..symbolic.primitive import Expr, as_expr, nodes, substitute, symbol, symbols_in
from ..symbolic.source import compile_values
from .priors import FAR, Nuisance

X = symbol("part x")
_LARGEST_POWER = 300
STEP = 1e-4
"""Of a difference, in units that change a tail's probability markedly."""


def _capped(power: Expr) -> Expr:
    """So that a heavy tail of the prior does not overflow an argument."""
    return if_negative(absolute(power) - _LARGEST_POWER, power, sign(power) * _LARGEST_POWER)


def unshifted(structure: Structure, p: Arguments, nuisances: Sequence[Nuisance]) -> tuple[Arguments, Expr]:
    """The arguments less the part of the location that no nuisance moves, and that part.

    It leaves x before anything else does, so a large offset costs no digits.
    """
    slots = [s.name for s in structure.law.slots if isinstance(s, Location) and hasattr(p, s.name)]
    if not slots or structure.law.placed:
        return p, as_expr(0)
    location, latent = getattr(p, slots[0]), {nuisance.symbol for nuisance in nuisances}
    shift = sympy.Add(*(term for term in sympy.Add.make_args(location) if not symbols_in(term) & latent))
    return Arguments(**vars(p) | {name: getattr(p, name) - shift for name in slots}), shift


def abstracted(structure: Structure, p: Arguments, nuisances: Sequence[Nuisance]) -> tuple[Any, list[Expr]]:
    """The arguments as functions of the nuisances and of symbols for the rest; and what those stand for."""
    abstraction = Abstraction([nuisance.symbol for nuisance in nuisances])
    heavy = {
        n.symbol for n in nuisances if np.abs(n.variate.at(np.array([-FAR, FAR]))).max() > _LARGEST_POWER / 3
    }
    powers = [node for node in nodes(*vars(p).values()) if isinstance(node, Exp) and symbols_in(node) & heavy]
    capped = {node: Exp(_capped(node.args[0])) for node in powers}
    p = Arguments(**{name: substitute(value, capped) for name, value in vars(p).items()})
    # A limiting family is reached smoothly only in the reciprocal.
    generic = tuple(
        (slot.name, 1 / abstraction(1 / value) if slot.limit else abstraction(value))
        for slot in structure.law.slots
        if (value := getattr(p, slot.name, None)) is not None
    )
    return (generic, tuple(abstraction.arguments.values())), list(abstraction.arguments)


def outline(structure: Structure, p: Arguments, latent: Sequence[Expr]) -> tuple[list[bool], bool]:
    """Whether the nuisances move each end of the support, and whether an even grid in them will do.

    It will if the density has no corners, nor a period that the grid could fall in step with.
    """
    functions, bound = Functions(structure, p), set(latent)
    moving = [bool(symbols_in(end) & bound) for end in functions.support]
    written = nodes(*vars(p).values()) if structure.law.guided else nodes(functions.logpdf(X))
    return moving, not (
        any(moving) or symbols_in(*(n for n in written if isinstance(n, absolute | sin | cos | tan))) & bound
    )


def guided_outside(term: Expr, low: Expr, high: Expr, support: Sequence[Expr]) -> Expr:
    """The term, or where [low, high] misses the support, a value that falls with the distance."""
    for above, below in (high, support[0]), (support[1], low):
        if above != INFINITY and below != -INFINITY:
            term = if_negative(above - below, OUTSIDE * hold(above - below), term)
    return term


def unit_finder(functions: Functions, varied: Sequence[Expr], inputs: Sequence[Expr]) -> Callable[..., Array]:
    """From the inputs, to the change in each varied symbol that moves the tails' probabilities markedly.

    The inputs have a first axis over trial values of the nuisances, of which the most telling counts.
    """
    probability, differentiate = symbol("probability"), Differentiator()
    quantile = compile_values([functions.quantile(probability)], [probability, *inputs])
    tails = functions.logcdf(X), functions.logsf(X)
    slopes = compile_values([differentiate(tail, v) for v in varied for tail in tails], [X, *inputs])

    def units(*values: Lane) -> Array:
        levels = np.reshape([0.15, 0.85], (2, *[1] * max(map(np.ndim, values))))
        (x,) = quantile(levels, *values)
        found = np.abs(np.broadcast_arrays(*slopes(x, *values), x, *values, levels)[: 2 * len(varied)])
        steepest = (
            np.where(np.isfinite(found), found, 0.0).reshape(len(varied), -1, *found.shape[3:]).max(axis=1)
        )
        return 1 / np.where(steepest > 0, steepest, 1.0)

    return units


class Conditional:
    """Functions of x, of the arguments in ``symbols``, and of the nuisances."""

    def __init__(
        self, structure: Structure, generic: Any, symbols: Sequence[Expr], nuisances: Sequence[Nuisance]
    ) -> None:
        self.law, self.symbols, self.nuisances = structure.law, [X, *symbols], nuisances
        self.functions = Functions(structure, Arguments(**dict(generic)))
        self.latent = [nuisance.symbol for nuisance in nuisances]
        self.moving, self.smooth = outline(structure, Arguments(**dict(generic)), self.latent)
        self.quantile = self.functions.inverse(LogExpit(X), LogExpit(-X))
        """Here `X` is the logarithm of the odds."""
        self.compiled = cache(self._compile)

    def _compile(self, expression: Expr, varied: tuple[int, ...] = ()) -> Callable[..., Sequence[Lane]]:
        outputs = jet(expression, [self.symbols[i] for i in varied])
        return compile_values(outputs, [*self.symbols, *self.latent], [X])

    @cached_property
    def _units(self) -> Callable[..., Array]:
        return unit_finder(self.functions, self.symbols, [*self.symbols[1:], *self.latent])

    def trials(self, rank: int) -> list[Array]:
        """A few likely values of each nuisance, along a first axis before ``rank`` others."""
        return [n.variate.at(np.array([-1.0, 0.0, 1.0])).reshape(3, *[1] * rank) for n in self.nuisances]

    def differenced(
        self, name: str, function: Callable[..., Array], *, step: float = STEP, of_x: bool = True
    ) -> Any:
        """A primitive, of x or a log-odds and then the arguments, from a function of flat arrays."""

        def jets(varied: list[int], *columns: Lane) -> Lane:
            """The columns end with the steps."""
            flat, steps = np.split(np.array(np.broadcast_arrays(*columns), float), [len(self.symbols)])
            if not varied:
                return function(*flat)[None]

            def values(points: Array) -> Array:
                moved = np.repeat(flat[:, None], len(points), axis=1)
                moved[varied] = points.swapaxes(0, 1)
                return function(*moved.reshape(len(flat), -1)).reshape(len(points), -1)

            # A step that the argument's own digits hold exactly.
            found = differenced_jet(values, flat[varied], (flat[varied] + steps) - flat[varied])
            found[1:, np.isinf(found[0])] = 0.0
            return found

        def compute(varied: tuple[int, ...], x: Lane, *arguments: Lane) -> Lane:
            steps: Lane = ()
            if varied:
                units = self._units(*arguments, *self.trials(max(map(np.ndim, [0, *arguments]))))
                units[0] = units[0] if of_x else 1.0
                steps = step * units[list(varied)]
            return self.tabulated(partial(jets, list(varied)), x, *arguments, *steps, of_x=of_x)

        return bundled(name, compute)

    def tabulated(self, function: Callable[..., Lane], *arguments: Lane, of_x: bool = True) -> Lane:
        """Atoms, or a prior of unknown shape, could leave a spike between the nodes of a table."""
        smooth = all(nuisance.is_family for nuisance in self.nuisances)
        discrete = self.law.discrete
        return tabulated(function, *arguments, smooth=smooth and not discrete, discrete=discrete and of_x)
