"""The limiting families that a model can reach, given what is free in it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numerics.lanes import Lane
from ..symbolic.parser import build, parse
from ..symbolic.primitive import symbol
from ..symbolic.source import compile_values
from .law import Limit
from .model import Model
from .slots import Arguments
from .text import read_text
from .truncated import Truncated


class Path(NamedTuple):
    """How one model tends to another."""

    limit: Limit
    model: Model
    """With ``end`` still free, if it lies at a limit of truncation."""
    lead: int
    """A parameter that changes steadily along the way."""
    compute: Callable[..., list[Lane]]
    """From t and the other model's values by name, to this one's parameters."""
    renamed: dict[str, str]
    """The parameters that are simply the other model's."""


def paths_of(model: Model) -> Sequence[Path]:
    inner = model.inner if isinstance(model, Truncated) else model
    if not inner.limits:
        return ()
    key = "paths", tuple(inner.bounds), *(np.asarray(value).tobytes() for value in inner.fixed.values())
    return inner.structure.keep(key, lambda: [p for limit in inner.limits if (p := _path(inner, limit))])


def _path(model: Model, limit: Limit) -> Path | None:
    structure, texts = model.structure, dict(limit.path)
    other, standard = (
        (read_text(limit.model) if isinstance(limit.model, str) else limit.model()),
        {slot.name for slot in model.slots},
    )
    names = {slot: tree.label for slot, tree in structure.trees.items() if tree.kind == "name"}
    shared: dict[str, Any] = {}
    for slot, tree in structure.trees.items():
        if slot in standard and slot not in texts:
            # A threshold, or the trials, stays as it is.
            if slot not in names or slot not in {s.name for s in getattr(other, "slots", ())}:
                return None
            free = names[slot] in model.parameters
            shared[slot] = slot if free else model.fixed.get(names[slot], tree.label)
            texts |= {slot: slot} if free else {}
        elif names.get(slot) not in model.parameters or len(structure.homes(names[slot])) > 1:
            return None
    if model.bounds or ("loc" in texts and "loc" not in structure.trees):
        return None
    if shared:
        if limit.cut or (other.sharp[0] and shared.get("loc") == "loc"):
            return None
        other = type(other)(**shared)
    symbols = {name: symbol(f"limit {name}") for name in ("t", *other.parameters)}
    formulas = compile_values([build(parse(t), symbols) for t in texts.values()], list(symbols.values()))
    slots = [next(slot for slot in names if names[slot] == name) for name in model.parameters]

    def compute(t: Lane, values: dict[str, Lane]) -> list[Lane]:
        found = dict(zip(texts, formulas(t, *(values[name] for name in other.parameters)), strict=True))
        found |= structure.form.from_standard(Arguments(**found)) if structure.form else {}
        return [found[slot] for slot in slots]

    lead = next(slot for slot in [*texts][:1] + [s for s in slots if s not in standard] if slot in slots)
    trial = {name: np.float64(0.3 + 0.17 * i) for i, name in enumerate(other.parameters)}
    with np.errstate(all="ignore"):
        ends = zip(model.parameters, compute(np.float64(1e-60), trial), strict=True)
    renamed = {own: name for own, end in ends for name, value in trial.items() if end == value}
    return Path(limit, other, slots.index(lead), compute, renamed)
