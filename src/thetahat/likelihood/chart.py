"""The coordinates in which a model is solved: this is what makes a fit independent of units and offsets.

A location is measured from a centre among the data, which is taken from every value before anything else
is. A positive parameter is its logarithm, so that its unit is only an offset. The columns of a linear
predictor are made orthogonal, so a calendar year or a timestamp is as good a covariate as any.
Newton's steps do not depend on what scaling remains.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import sympy

from ..models.functions import Functions
from ..models.model import Model
from ..models.slots import Location, Slot
from ..models.structure import Structure
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import Log, exp, hold, log
from ..symbolic.primitive import Expr, as_expr, substitute, symbol, symbols_in
from ..symbolic.source import compile_values
from .predictors import Dissection, dissect, growth_terms
from .transforms import IDENTITY, LOG, transform_for

CENTRE = symbol("centre")


class Predictor(NamedTuple):
    """A slot whose core is linear in its parameters."""

    slot: Slot
    parts: Dissection
    members: list[int]
    """Its parameters. The first ``absorbing`` of them take up the columns that follow."""
    absorbing: int
    centred: bool
    measure: Callable[..., tuple[Any, ...]] | None
    """From fixed values and covariates to the factor, the offset and the columns; None for a lone name."""


class Edge(NamedTuple):
    """An end of the support that one parameter moves, as offset + slope x parameter."""

    parameter: int
    upper: bool
    measure: Callable[..., tuple[Any, ...]]


def chart_of(model: Model, bounds: Iterable[str] | None = None) -> "Chart":
    structure, bounded = model.structure, frozenset(model.bounds if bounds is None else bounds)
    return structure.keep(("chart", bounded), lambda: Chart(structure, bounded))


class Chart:
    def __init__(self, structure: Structure, bounded: frozenset[str]) -> None:
        self.structure, self.bounded = structure, bounded
        self.names = structure.parameters
        self.variables = [symbol(f"coordinate {i}") for i in range(len(self.names))]
        self.homes = [structure.homes(name) for name in self.names]
        self.transforms = [transform_for(homes) for homes in self.homes]
        self.fixed = [structure.symbols[name] for name in structure.fixed]
        self.columns = [structure.symbols[name] for name in structure.covariates]
        self.latent = [structure.symbols[name] for name in structure.law.latent]
        self.constants = [*self.fixed, CENTRE]
        self._free = {name: structure.symbols[name] for name in self.names}
        self._uses = {
            name: sum(name in tree.labels("name") for tree in structure.trees.values()) for name in self.names
        }
        self.parameters = [t.parameter(u) for t, u in zip(self.transforms, self.variables, strict=True)]
        """Each parameter as an expression in the coordinates and the constants."""
        self.anchors = self._anchor()
        self.edges, self.moving = self._find_edges()
        self.references: list[tuple[Expr, float]] = []
        """Covariates whose value nearest to a number is a constant."""
        self.amplitudes: list[int] = []
        self._rescaled = self._rescale_amplitudes()
        self.predictors: list[Predictor] = []
        self.inner: dict[Expr, Expr] = {}
        """The cores that vary by row, under symbols, so that a family is differentiated once for each."""
        self.slots = self._fill_slots()
        self.footed = self._measure_from_foot()
        """A threshold whose coordinate is that of the distribution's foot."""
        for i in self.amplitudes:
            self.parameters[i] = self.compose(self.parameters[i])
        self.nonlinear = sorted(set(range(len(self.names))) - self._guided())
        """The parameters of which the family's start says nothing."""

        self.straightened = any(p.absorbing and len(p.members) > 1 for p in self.predictors)
        self._apart = [len(symbols_in(value) & set(self.variables)) == 1 for value in self.parameters]
        differentiate = Differentiator()
        jacobian = [differentiate(value, u) for value in self.parameters for u in self.variables]
        self.natural = compile_values([*self.parameters, *jacobian], [*self.variables, *self.constants])

    def keep(self, key: Any, make: Callable[[], Any]) -> Any:
        return self.structure.keep((key, self.bounded), make)

    def compose(self, expression: Expr) -> Expr:
        """An expression in the parameters, as one in the coordinates."""
        return substitute(
            expression, dict(zip(self._free.values(), self.parameters, strict=True)), {Log: log}
        )

    def stands_apart(self, i: int) -> bool:
        """Whether a parameter is a function of its own coordinate alone."""
        return self._apart[i]

    def _anchor(self) -> dict[int, tuple[int, int]]:
        alone = {
            homes[0].name: i for i, homes in enumerate(self.homes) if homes and self.transforms[i] is LOG
        }
        anchors = {}
        for slot, (other, power) in self.structure.law.anchors.items():
            i, j = alone.get(slot), alone.get(other)
            if i is not None and j is not None and i != j and self.names[i] not in self.bounded:
                anchors[i] = j, power
                self.parameters[i] *= self.parameters[j] ** power
        return anchors

    def _find_edges(self) -> tuple[list[Edge], tuple[bool, bool]]:
        """The sharp ends that the data turn into plain bounds, and which ends move at all."""
        if self.structure.law.circular:
            return [], (False, False)
        ends = Functions(self.structure, self.structure.standard()).support
        edges = []
        for upper, end in enumerate(ends):
            parts = dissect(end, self._free)
            lone = parts.link is None and parts.columns is not None and len(parts.columns) == 1
            if self.structure.law.sharp[upper] and lone and not symbols_in(end) & set(self.columns):
                ((name, slope),) = (parts.columns or {}).items()
                edges.append(
                    Edge(
                        self.names.index(name), bool(upper), compile_values([parts.offset, slope], self.fixed)
                    )
                )
        lower_moves, upper_moves = (bool(symbols_in(end) & set(self._free.values())) for end in ends)
        return edges, (lower_moves, upper_moves)

    def _rescale_amplitudes(self) -> dict[Expr, Expr]:
        """Measure the a of a*exp(b*year) within the data. At the year 0 a long curve would tie it to b."""
        rescaled = {}
        for expression in self.structure.expressions.values():
            for term in growth_terms(expression, self._free, self.columns):
                i = self.names.index(term.amplitude)
                if (
                    self._uses[term.amplitude] > 1
                    or term.amplitude in self.bounded
                    or self.edges
                    or self.latent
                ):
                    continue
                self.constants.append(symbol(f"reference {i}"))
                self.references.append((term.column, term.neutral))
                self.amplitudes.append(i)
                there = substitute(term.exponent, {term.column: self.constants[-1]})
                self.parameters[i] = self.variables[i] * exp(-there)
                changes = {
                    self._free[term.amplitude]: self.variables[i],
                    term.factor: exp(term.exponent - there),
                }
                rescaled[term.product] = substitute(term.product, changes)
        return rescaled

    def _fill_slots(self) -> dict[str, Expr]:
        structure = self.structure
        dissected = {
            slot: dissect(structure.expressions[slot.name], self._free, positive=slot.lower == 0)
            for slot in structure.slots
        }
        cores = {slot: self._straighten(slot, parts) for slot, parts in dissected.items() if parts.columns}
        centred = {predictor.slot for predictor in self.predictors if predictor.centred}
        values = structure.symbols | dict(zip(self.names, self.parameters, strict=True))
        # Built afresh from the text, so that logarithms and roots see the exponentials inside them.
        slots = structure.fill(values)
        for slot, parts in dissected.items():
            core = self.compose(substitute(cores.get(slot, parts.core), self._rescaled))
            inside = symbols_in(core)
            if inside & set(self.columns) and inside & set(self.variables):
                # Latent names stay in sight of the law that binds them.
                seen = sympy.Add(*(t for t in sympy.Add.make_args(core) if symbols_in(t) & set(self.latent)))
                name = symbol(f"core of {slot.name}")
                self.inner[name], core = core - seen, name + seen
            elif slot not in cores:
                continue
            slots[slot.name] = parts.factor * (parts.link(core) if parts.link else core) + CENTRE * int(
                slot in centred
            )
        return slots

    def _measure_from_foot(self) -> int | None:
        structure, slot = self.structure, self.structure.threshold
        i = next((i for i, homes in enumerate(self.homes) if [home.name for home in homes] == [slot]), None)
        if slot is None or i is None or self._uses[self.names[i]] > 1 or self.names[i] in self.bounded:
            return None
        foot = as_expr(structure.law.foot(structure.standard(self.slots)))
        if foot == 0 or self.latent or symbols_in(foot) & {*self.columns, *self.inner}:
            return None
        self.slots[slot] -= foot
        self.parameters[i] -= foot
        return i

    def _straighten(self, slot: Slot, parts: Dissection) -> Expr:
        """Give a linear core orthogonal columns, and return it without its centre."""
        columns = {self.names.index(name): column for name, column in (parts.columns or {}).items()}
        own = [i for i in columns if self._uses[self.names[i]] == 1 and self.transforms[i] is IDENTITY]
        flat = [i for i in own if not symbols_in(columns[i]) & set(self.columns)]
        held = {edge.parameter for edge in self.edges} | {i for i in own if self.names[i] in self.bounded}
        absorbers = [i for i in dict.fromkeys(flat + own) if i not in held]
        members = list(dict.fromkeys([*absorbers, *columns]))
        centred = isinstance(slot, Location) and parts.link is None and members[0] in flat
        centred = centred and columns[members[0]] == 1

        straight: list[Expr] = []
        shares: dict[tuple[int, int], Expr] = {}
        for j, member in enumerate(members):
            earlier = range(min(j, len(absorbers)))
            shares |= {(i, j): symbol(f"share {slot.name} {i} {j}") for i in earlier}
            straight.append(hold(columns[member] - sympy.Add(*(shares[i, j] * straight[i] for i in earlier))))
        self.constants += shares.values()
        natural = [self._free[self.names[member]] for member in members]
        weights = [
            self.variables[m] if j < len(absorbers) or (centred and j == 0) else natural[j]
            for j, m in enumerate(members)
        ]
        for i in reversed(range(len(absorbers))):
            later = (shares[i, j] * self.parameters[members[j]] for j in range(i + 1, len(members)))
            self.parameters[members[i]] = hold(self.variables[members[i]] - sympy.Add(*later))
        if centred:
            self.parameters[members[0]] += CENTRE

        outputs = [parts.factor, parts.offset, *(columns[member] for member in members)]
        alone = slot in self.homes[members[0]]
        measure = None if alone else compile_values(outputs, [*self.fixed, *self.columns])
        self.predictors.append(Predictor(slot, parts, members, len(absorbers), centred, measure))
        return parts.offset + sympy.Add(*(w * column for w, column in zip(weights, straight, strict=True)))

    def _guided(self) -> set[int]:
        guides = self.structure.law.guides
        return {member for p in self.predictors if guides(p.slot.name) for member in p.members}
