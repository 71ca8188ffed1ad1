"""Which group each row belongs to."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, quoted
from ..numerics.lanes import Integers


class Runs(NamedTuple):
    """Rows that lie group after group, which need no number each."""

    sizes: Integers


class Labels(NamedTuple):
    """The other dimensions of an xarray input."""

    dims: tuple[Any, ...]
    coords: dict[Any, tuple[tuple[Any, ...], NDArray[Any], dict[str, Any]]]
    """Each one's dimensions, values and attributes."""

    def around(self, values: Any) -> Any:
        import xarray

        return xarray.DataArray(values, self.coords, self.dims)

    def aligned(self, value: Any) -> Any:
        """A DataArray's values, laid out to broadcast with these dimensions, and any others first."""
        if not hasattr(value, "dims"):
            return value
        for dim in set(self.dims) & set(value.coords) & set(self.coords) & set(value.dims):
            if not np.array_equal(value[dim], self.coords[dim][1]):
                raise DataError(f"The coordinate {quoted(dim)} differs from the fit's. Align them first.")
        missing = [dim for dim in self.dims if dim not in value.dims]
        return value.variable.set_dims([*missing, *value.dims]).transpose(..., *self.dims).to_numpy()


@dataclass(frozen=True)
class Groups:
    members: Integers | Runs
    """Each row's group, numbered by first appearance."""
    shape: tuple[int, ...]
    """The shape of a result."""
    keys: dict[str, NDArray[Any]]
    """For each key, its value in each group. Empty for the slices of an array."""
    labels: Labels | None = None

    @property
    def codes(self) -> Integers:
        return self.spread(np.arange(self.count)) if isinstance(self.members, Runs) else self.members

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From one value for each group, to one for each row."""
        return values.repeat(self.members.sizes) if isinstance(self.members, Runs) else values[self.members]

    def of(self, rows: Integers) -> Integers:
        if isinstance(self.members, Runs):
            return np.searchsorted(self.members.sizes.cumsum(), rows, "right")
        return self.members[rows]

    def among(self, kept: NDArray[np.bool_]) -> "Groups":
        """For the rows that are kept."""
        if not isinstance(self.members, Runs):
            return replace(self, members=self.members[kept])
        lost = np.bincount(self.of(np.flatnonzero(~kept)), minlength=self.count)
        return replace(self, members=Runs(self.members.sizes - lost))

    def shaped(self, values: Any) -> Any:
        """One value for each group, as a result gives them."""
        array = np.array(values).reshape(self.shape)
        return array if self.labels is None else self.labels.around(array)

    @property
    def count(self) -> int:
        return prod(self.shape)

    def columns(self) -> dict[str, NDArray[Any]]:
        """What identifies each group: its keys, or its position along the other axes."""
        if self.keys:
            return self.keys
        places = np.unravel_index(np.arange(self.count), self.shape)
        return {name: values[at] for (name, values), at in zip(self.axes().items(), places, strict=True)}

    def axes(self) -> dict[str, NDArray[Any]]:
        """The positions along each axis, or their coordinates."""
        names = ["index"] if len(self.shape) == 1 else [f"index_{i}" for i in range(len(self.shape))]
        dims, coords = self.labels or (names, {})
        return {
            str(d): coords[d][1] if d in coords else np.arange(n)
            for d, n in zip(dims, self.shape, strict=True)
        }

    def as_labelled(self) -> Labels:
        """The dimensions of these groups in xarray."""
        if self.labels is not None:
            return self.labels
        if not self.keys:
            return Labels(tuple(self.axes()), {})
        dim = next(iter(self.keys)) if len(self.keys) == 1 else "group" + "_" * ("group" in self.keys)
        return Labels((dim,), {name: ((dim,), values, {}) for name, values in self.keys.items()})

    def listed(self) -> NDArray[Any]:
        """Each group's key, or tuple of keys."""
        columns = list(self.columns().values())
        if len(columns) == 1:
            return columns[0].copy()
        keys = zip(
            *(column if column.dtype.kind in "mM" else column.tolist() for column in columns), strict=True
        )
        return np.fromiter(keys, object, self.count).reshape(self.shape)

    def texts(self, some: dict[int, str]) -> Any:
        """A text for each group, empty where there is none."""
        texts = np.full(self.count, "", object)
        texts[list(some)] = list(some.values())
        return self.shaped(texts)

    def label(self, group: int) -> str:
        if self.keys:
            return ", ".join(quoted(values[group]) for values in self.keys.values())
        if self.labels is not None:
            places = zip(self.axes().items(), np.unravel_index(group, self.shape), strict=True)
            return ", ".join(f"{name} = {values[at]}" for (name, values), at in places)
        return str(list(map(int, np.unravel_index(group, self.shape))))


def slices(shape: tuple[int, ...], length: int, labels: Labels | None = None) -> Groups:
    return Groups(Runs(np.full(prod(shape), length)), shape, {}, labels)
