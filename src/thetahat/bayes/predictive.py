"""The distribution of a new value: the model's, averaged over the posterior."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..estimation.quantities import Target
from ..models.functions import Functions
from ..models.model import Given, Model
from ..numerics.lanes import Array, Lane, take
from ..numerics.roots import first_crossing
from ..symbolic.primitive import symbol
from ..symbolic.source import compile_values
from .conjugate import Conjugate
from .curves import Curve, NamedCurve, invert
from .engine import Engine

_CELLS = 2**18


def predictive_curve(engine: Engine, given: dict[str, Lane]) -> Curve:
    named = _named(engine, given) if isinstance(engine, Conjugate) else None
    return Mixture(engine, given) if named is None else NamedCurve(named, engine.surface.count)


def _named(engine: Conjugate, given: dict[str, Lane]) -> Model | None:
    model, marginals = engine.surface.frame.model, engine.match.marginals
    structure, posterior, known = model.structure, {}, {}
    values = {**model.fixed, **given}
    for slot in structure.slots:
        tree = structure.trees[slot.name]
        if tree.kind != "name":
            return None
        if tree.label in values:
            known[slot.name] = values[tree.label]
        elif tree.label in marginals:
            posterior[slot.name] = marginals[tree.label]
    if engine.match.joint is not None:
        mean, precision = marginals.values()
        posterior = {
            next(slot for slot, found in posterior.items() if found is mean): mean,
            "precision": precision,
        }
    return model.predictive(posterior, known)


class Mixture(Curve):
    _error: Array

    def __init__(self, engine: Engine, given: dict[str, Lane]) -> None:
        self._engine, self._given, self.count = engine, given, engine.surface.count
        frame = engine.surface.frame
        self._discrete, chart = frame.model.discrete, frame.chart

        def derive() -> Any:
            x, functions = symbol("x"), Functions(chart.structure, chart.structure.standard())
            inputs = [*chart.variables, *chart.constants, *chart.columns]
            outline = [functions.quantile(x), *functions.support]
            moving = [chart.compose(end).has(*chart.variables) for end in functions.support]
            return moving, *(
                compile_values([chart.compose(e) for e in outputs], [x, *inputs], [x])
                for outputs in ([functions.cdf(x), functions.pdf(x)], outline)
            )

        self._moving, self._functions, self._outline = chart.keep("predictive", derive)
        self._settle()

    def _nodes(self, finer: int) -> list[tuple[list[Lane], Any, Array]] | None:
        surface, clouds = self._engine.surface, self._engine.clouds(finer)
        if clouds is None:
            return None
        return [
            (
                [
                    *surface.stretch(list(w), owner)[0],
                    *take(surface.frame.constants, owner),
                    *self._given.values(),
                ],
                owner,
                weights,
            )
            for w, owner, weights in clouds
        ]

    def _settle(self) -> None:
        """Refine until the cdf agrees, at some quantiles of a typical model, with that of the rule before."""
        self._rule, surface = self._nodes(-1) or [], self._engine.surface
        if self._given:
            target = Target(surface.frame.model, "cdf(0)", self._given)
            for inputs, owner, _ in self._rule[:1]:
                target.check_given(surface.frame, inputs[: surface.size], owner)
        probes = self._typical(np.repeat([[0.1], [0.5], [0.9]], self.count, axis=1))
        before, tolerance = self.evaluate(probes)[0], max(getattr(self._engine, "tolerance", 1e-8), 1e-8)
        for finer in range(12):
            rule = self._nodes(finer)
            if rule is None or (finer and sum(len(weights) for *_, weights in rule) > 2e5 * self.count):
                break
            self._rule = rule
            now = self.evaluate(probes)[0]
            self._error, before = np.abs(now - before).max(axis=0), now
            if not (self._error > 30 * tolerance).any():
                break

    def error(self) -> Array:
        return self._error

    def _typical(self, probability: Array) -> Array:
        """Quantiles of the model at each problem's heaviest node."""
        found = np.full(probability.shape, np.nan)
        for inputs, owner, weights in self._rule:
            order = np.lexsort((weights, owner))
            best = order[np.flatnonzero(np.diff(owner[order], append=-1))]
            found[:, owner[best]] = self._outline(probability[:, owner[best]], *take(inputs, best))[0]
        return found

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        found = np.zeros((2, *x.shape))
        for inputs, owner, weights in self._rule:
            for start in range(0, len(x), step := max(_CELLS // len(owner), 1)):
                rows = x[start : start + step]
                cells = (np.arange(len(rows))[:, None] * self.count + owner).ravel()
                for whole, values in zip(found, self._functions(rows[:, owner], *inputs), strict=True):
                    terms = np.nan_to_num(np.broadcast_to(values, (len(rows), len(owner))) * weights)
                    whole[start : start + step] += np.bincount(cells, terms.ravel(), rows.size).reshape(
                        rows.shape
                    )
        cdf, density = np.where(np.isnan(x + self._engine.log_integral), np.nan, found)
        return np.clip(cdf, 0, 1), density

    @cached_property
    def _support(self) -> Array:
        low, high = np.full((2, self.count), np.nan)
        for inputs, owner, _ in self._rule:
            _, least, greatest = self._outline(np.float64(0.5), *inputs)
            np.fmin.at(low, owner, least)
            np.fmax.at(high, owner, greatest)
        return np.array([low, high])

    def quantile(self, probability: Array) -> Array:
        (low, high), guess = self._support, self._typical(np.clip(probability, 1e-12, 1 - 1e-12))
        if self._discrete:
            found = first_crossing(
                self._excess(probability),
                low,
                high,
                (np.arange(guess.size).reshape(guess.shape),),
                discrete=True,
                guess=guess,
            )
        else:
            found = invert(
                self,
                probability,
                guess,
                np.maximum(low, np.where(low == 0, 1e-300, -1e300)),
                np.minimum(high, 1e300),
                1e-6,
            )
        for side, end in enumerate((low, high)):
            if (probability == side).any():
                found = np.where(probability == side, self._end(side, end), found)
        return found

    def _end(self, side: int, among_nodes: Array) -> Array:
        """A support that moves with the parameters reaches as far as they do."""
        frame = self._engine.surface.frame
        if self._discrete or not self._moving[side] or not np.isfinite(among_nodes).any():
            return among_nodes
        target = Target(frame.model, f"quantile({side})", self._given)
        return self._engine.curve(target).quantile(np.full((1, self.count), float(side)))[0]  # type: ignore[no-any-return]

    def _excess(self, probability: Array) -> Callable[[Array, Array], Array]:
        def excess(x: Array, cells: Array) -> Array:
            where, full = cells.astype(np.intp), np.full(probability.size, np.nan)
            full[where] = x
            return (self.evaluate(full.reshape(probability.shape))[0] - probability * (1 - 1e-12)).ravel()[
                where
            ]

        return excess

    def _summary(self, text: str, summary: str) -> Array:
        """A summary of the posterior of one of the model's own moments, which may be a constant."""
        surface, given = self._engine.surface, self._given
        target = Target(surface.frame.model, text, given)
        if target.quantity.names & set(surface.frame.chart.names):
            return getattr(self._engine.curve(target), summary)()  # type: ignore[no-any-return]
        (value,) = target.evaluator(surface.frame)([np.zeros(self.count)] * surface.size, None)
        return value * (1.0 if summary == "mean" else 0.0) + 0 * self._engine.log_integral  # type: ignore[no-any-return]

    def mean(self) -> Array:
        return self._summary("mean()", "mean")

    def variance(self) -> Array:
        return self._summary("var()", "mean") + self._summary("mean()", "variance")

    def mode(self) -> Array:
        if not self._discrete:
            return super().mode()  # type: ignore[no-any-return]
        low, high = self._levels(0.001, 0.999)
        while True:
            x: Lane = np.round(np.linspace(low, high, 65))
            best = np.nan_to_num(self.evaluate(x)[1]).argmax(axis=0)
            if not (high - low > 64).any():
                return x[best, np.arange(self.count)]  # type: ignore[no-any-return]
            low, high = (x[np.clip(best + side, 0, 64), np.arange(self.count)] for side in (-1, 1))


def new_values(model: Model, parameters: dict[str, Array], rng: np.random.Generator, given: Given) -> Array:
    """One value for each draw of the parameters."""
    known = ~np.isnan(next(iter(parameters.values())))
    values = np.full(known.shape, np.nan)
    values[known] = model.at(**{name: draws[known] for name, draws in parameters.items()}).sample(
        rng=rng, given=given
    )
    return values.astype(np.int64) if model.discrete and known.all() else values
