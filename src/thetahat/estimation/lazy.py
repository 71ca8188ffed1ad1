"""Results for groups that Dask holds: each block of groups is solved where it lies, when it is computed.

A result for one blank group stands in for the real ones. It shows at once what a request gives, or that it
is wrong.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np

from ..data.blocks import Blocks, split
from ..data.keywords import Columns
from ..data.reading import sample_of
from ..data.sample import Sample
from ..errors import ModelError, plural
from ..numerics.threads import alone
from .intervals import Interval

Verb = Callable[[Sample], Any]
_WHOLE = (
    "notes",
    "distribution",
    "cov",
    "report",
    "to_dict",
    "names",
    "sample",
    "bootstrap",
    "profile",
    "update",
)
"""What no block can give apart from the others, or is more than a number for each group."""


def _solved(verb: Verb, read: Columns | None) -> Any:
    with alone():
        return None if read is None else verb(sample_of(read).owned(reduced=False))


def _applied(function: Callable[[Any], Any], result: Any) -> Any:
    with alone():
        return None if result is None else function(result)


def lazily(verb: Verb, read: Columns) -> "Lazy":
    import dask

    blocks = split(read)
    parts = [
        dask.delayed(partial(_solved, verb), name=f"solve-{i}-{blocks.token}")(p)
        for i, p in enumerate(blocks.parts)
    ]
    return Lazy(blocks, _solved(verb, blocks.blank), parts)


class Lazy:
    """A grouped result whose numbers are Dask arrays, or DataArrays of them. Nothing is solved until then.

    It has the names of the result that it stands for. Compute what you want together, so that each block is
    solved once, or `persist` it.
    """

    def __init__(self, blocks: Blocks, blank: Any, parts: list[Any]) -> None:
        self._blocks, self._blank, self._parts = blocks, blank, parts

    def _then(self, function: Callable[[Any], Any], blank: Any) -> "Lazy":
        import dask

        return Lazy(
            self._blocks, blank, [dask.delayed(partial(_applied, function))(part) for part in self._parts]
        )

    def map(self, function: Callable[[Any], Any]) -> Any:
        """Apply a function to the result of each block. It must give one value for each group."""
        return self._then(function, _applied(function, self._blank))._lifted()

    def _lifted(self) -> Any:
        """What the blocks hold, as one."""
        blank, blocks = self._blank, self._blocks
        if isinstance(blank, np.ndarray) and blank.shape == blocks.blank_shape:
            return blocks.array(self._parts, blank.dtype)
        if isinstance(blank, dict):
            return {key: self.map(itemgetter(key)) for key in blank}
        if isinstance(blank, Interval):
            numbers = {
                name: self.map(attrgetter(name)) for name in ("low", "high", "estimate", "se", "status")
            }
            return replace(blank, **numbers, notes=())
        if isinstance(blank, tuple):
            found = [self.map(itemgetter(i)) for i in range(len(blank))]
            return type(blank)(*found) if hasattr(blank, "_fields") else tuple(found)
        if isinstance(blank, np.ndarray):
            raise ModelError("A lazy result gives one number for each group. Ask once for each value.")
        return self if hasattr(blank, "_shape") or hasattr(blank, "_task") else blank

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _WHOLE and hasattr(type(self._blank), name) | (name in vars(self._blank)):
            raise ModelError(
                f"A lazy result has no {name}. Use to_xarray(), to_frame() or map(), or compute the input."
            )
        if not callable(getattr(self._blank, name)):
            return self.map(attrgetter(name))
        return lambda *arguments, **keywords: self.map(methodcaller(name, *arguments, **keywords))

    def __dir__(self) -> list[str]:
        return [name for name in {*super().__dir__(), *dir(self._blank)} if name not in _WHOLE]

    @property
    def groups(self) -> Any:
        """Each group's key or position, in the order of the results."""
        return self.map(attrgetter("groups")) if self._blocks.grid is None else self._blocks.groups.listed()

    def persist(self) -> "Lazy":
        """Solve every block now, and keep the results where they are."""
        import dask

        return Lazy(self._blocks, self._blank, list(dask.persist(*self._parts)))

    def _columns(self, arguments: Any, keywords: Any) -> "Lazy":
        function = methodcaller("_named_columns", *arguments, **keywords)
        return self._then(function, _applied(function, self._blank))

    def to_xarray(self, *arguments: Any, **keywords: Any) -> Any:
        """A Dataset of Dask arrays."""
        from .export import dataset_of

        if self._blocks.grid is None:
            raise ModelError("A Dask table has no grid. Use to_frame().")
        columns = self._columns(arguments, keywords)
        named = [(name, columns.map(lambda c, i=i: c[i][1])) for i, (name, _) in enumerate(columns._blank)]  # type: ignore[misc]
        return dataset_of(
            [(name, getattr(v, "data", v)) for name, v in named], self._blocks.groups, self._blank
        )

    def to_frame(self, *arguments: Any, **keywords: Any) -> Any:
        """A Dask table, with a row for each group."""
        if self._blocks.grid is not None:
            return self.to_xarray(*arguments, **keywords).to_dask_dataframe()
        function = methodcaller("to_frame", *arguments, **keywords)
        return self._blocks.frame(self._then(function, None)._parts, _applied(function, self._blank))

    def __repr__(self) -> str:
        return f"A lazy {type(self._blank).__name__} in {plural(len(self._parts), 'block')}"
