"""The form of a model without its numbers: all that derivation depends on, and so what it is cached by."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from ..errors import ModelError, quoted
from ..symbolic.parser import Tree, build, parse
from ..symbolic.primitive import Expr, as_expr, symbol
from .law import Law
from .slots import Arguments, Form, Slot, Threshold, Trials

T = TypeVar("T")

MOST_PARAMETERS = 40
_MOST_KEPT = 512


class Structure:
    """Which expression fills each slot of a law, and which names are free, fixed and covariates.

    A slot that is left out, or given a number, holds a parameter of the slot's own name.
    """

    def __init__(
        self,
        law: Law,
        form: Form | None,
        texts: Mapping[str, str],
        covariates: tuple[str, ...],
        fixed: frozenset[str],
    ) -> None:
        self.law, self.form, self.covariates = law, form, covariates
        slots = law.slots if form is None else form.slots
        given = {*texts, *fixed}
        self.slots = tuple(s for s in slots if not isinstance(s, Threshold) or s.name in given)
        self.threshold = next((s.name for s in self.slots if isinstance(s, Threshold)), None)
        self.trees = {
            s.name: parse(texts[s.name]) if s.name in texts else Tree("name", s.name) for s in self.slots
        }
        used = list(dict.fromkeys(name for tree in self.trees.values() for name in tree.labels("name")))
        self.written = {name for slot in texts for name in self.trees[slot].labels("name")}
        """The names that the user wrote in an expression."""
        self.names = tuple(name for name in used if name not in covariates)
        self.parameters = tuple(name for name in self.names if name not in fixed)
        self.fixed = tuple(name for name in self.names if name in fixed)
        self.symbols = {name: symbol(f"name {name}") for name in used}
        self._kept: dict[Hashable, Any] = {}

        if unused := [name for name in covariates if name not in used]:
            raise ModelError(
                f"The covariate {quoted(unused[0])} is in no expression. Use it in one, or take it out of "
                "covariates=. A name with spaces or signs goes in backticks."
            )
        if len(self.parameters) > MOST_PARAMETERS:
            raise ModelError(
                f"The model has {len(self.parameters)} free parameters, and the limit is {MOST_PARAMETERS}. "
                "Fix some, or fit groups apart with by=."
            )
        self.expressions = self.fill(self.symbols)

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        """Derive something once for this structure."""
        made: T | None = self._kept.get(key)
        if made is None:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            made = self._kept[key] = make()
        return made

    def homes(self, name: str) -> list[Slot]:
        """The slots in which a name stands alone, and whose range it inherits."""
        return [slot for slot in self.slots if self.trees[slot.name] == Tree("name", name)]

    def fill(self, values: Mapping[str, Expr]) -> dict[str, Expr]:
        """Each slot's expression, with these for the names."""
        return {slot: as_expr(build(tree, values)) for slot, tree in self.trees.items()}

    def standard(self, slots: Mapping[str, Expr] | None = None) -> Arguments:
        """The law's standard arguments, from those of the form in use."""
        arguments = dict(self.expressions if slots is None else slots)
        if self.form is not None:
            arguments |= self.form.to_standard(Arguments(**arguments))
        return Arguments(**arguments)

    @property
    def threshold_parameter(self) -> str:
        """The free parameter at which the support begins; empty if there is none."""
        tree = self.trees[self.threshold] if self.threshold and not self.law.latent else None
        return tree.label if tree and tree.kind == "name" and tree.label in self.parameters else ""

    @property
    def trials(self) -> Slot | None:
        return next((slot for slot in self.slots if isinstance(slot, Trials)), None)
