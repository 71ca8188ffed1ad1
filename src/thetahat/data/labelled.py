"""xarray inputs as plain arrays, matched by the names of their dimensions."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ..errors import DataError, choices, quoted
from .groups import Labels


def is_labelled(main: Any, data: Any) -> bool:
    import xarray

    named = isinstance(main, str) and isinstance(data, Mapping)
    return (named and (isinstance(data, xarray.Dataset) or isinstance(data.get(main), xarray.DataArray))) or (
        isinstance(main, xarray.DataArray)
    )


class _Grid:
    """The main array, with the dimensions that a sample runs along made into one last axis."""

    def __init__(self, main: Any, given: dict[str, Any]) -> None:
        self._data = {} if given.get("data") is None else given["data"]
        if not isinstance(self._data, Mapping):
            raise DataError(
                "With an xarray input, data= is a Dataset or a dict. Convert it, or leave it out."
            )
        self._main: Any = None
        self._main = self._found(main)
        self.along = self._chosen(given.get("dim"), given.get("axis"))
        self.others = tuple(dim for dim in self._main.dims if dim not in self.along)

    @property
    def names(self) -> list[str]:
        coords = (*getattr(self._data, "coords", ()), *getattr(self._main, "coords", ()))
        return [name for name in dict.fromkeys([*self._data, *coords]) if isinstance(name, str)]

    def _found(self, source: Any) -> Any:
        if not isinstance(source, str):
            return source
        for holder in self._data, self._main:
            try:
                # A name such as "time.year" is not listed, and yet xarray finds it.
                return holder[source]
            except (KeyError, TypeError, AttributeError):
                continue
        raise DataError(
            f"The data have no variable or coordinate {quoted(source)}. {choices(source, self.names)}"
        )

    def _chosen(self, dim: Any, axis: Any) -> tuple[Any, ...]:
        dims = self._main.dims
        if dim is None and isinstance(axis, int | np.integer) and -len(dims) <= axis < len(dims):
            return (dims[axis],)
        if axis is not None or (dim is None and len(dims) > 1):
            raise DataError(
                f"The data have the dimensions {dims}. Say with dim= alone which a sample runs along."
            )
        chosen = (
            dims if dim is None else tuple(dict.fromkeys(dim)) if isinstance(dim, list | tuple) else (dim,)
        )
        for name in chosen or [""]:
            if name not in dims:
                raise DataError(
                    f"The data have no dimension {quoted(name)}. {choices(str(name), map(str, dims))}"
                )
        return tuple(chosen)

    def plain(self, source: Any, label: str) -> Any:
        """With a length of 1 along the other dimensions that it lacks."""
        import xarray

        main, array = self._main, self._found(source)
        if not isinstance(array, xarray.DataArray):
            if np.ndim(array) < 2:
                return array
            if np.shape(array) != main.shape:
                raise DataError(f"{quoted(label)} has another shape than the values. Give it as a DataArray.")
            array = xarray.DataArray(array, dims=main.dims)
        try:
            xarray.align(main, array, join="exact", copy=False)
            if not set(array.dims) <= set(main.dims):
                raise ValueError
        except ValueError:
            raise DataError(
                f"{quoted(label)} has other dimensions or coordinates than the values. Align them first."
            ) from None
        sizes = {dim: array.sizes.get(dim, 1) for dim in self.others} | {d: main.sizes[d] for d in self.along}
        variable: Any = array.variable
        values = variable.set_dims(sizes).data
        return values.reshape(*values.shape[: len(self.others)], prod(values.shape[len(self.others) :]))

    def labels(self) -> Labels | None:
        coords = {
            name: (c.dims, c.to_numpy().copy(), dict(c.attrs))
            for name, c in self._main.coords.items()
            if set(c.dims) <= set(self.others) and not (name in c.dims and c.to_index().nlevels > 1)
        }
        return Labels(self.others, coords) if self.others else None


def unlabelled(
    sources: dict[str, Any], given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], Labels | None]:
    """The sources and the keywords for plain arrays, and the labels of the result."""
    grid, named = _Grid(next(iter(sources.values())), given), dict[str, Any]()

    def plain(source: Any, key: str) -> Any:
        if not isinstance(source, str):
            return grid.plain(source, key)
        named[source] = grid.plain(source, source)
        return source

    sources = {key: plain(source, key) for key, source in sources.items()}
    given = {key: value for key, value in given.items() if key not in ("dim", "axis")}
    if isinstance(by := given.get("by"), list | tuple) and all(
        isinstance(k, str) and k.partition(".")[0] in grid.names for k in by
    ):
        given["by"] = [plain(key, "by") for key in by]
    elif by is not None:
        given["by"] = plain(by, "by") if not isinstance(by, list | tuple) else by
    given |= {"data": dict.fromkeys(grid.names) | named} | ({"axis": -1} if grid.others else {})
    return sources, given, grid.labels()
