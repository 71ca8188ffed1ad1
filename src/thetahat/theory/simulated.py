"""Numbers that carry their Monte Carlo standard error."""

from typing import Any

import numpy as np

from ..numerics.lanes import Lane


class Simulated(float):
    """A float with an ``error``, which is 0 if it is exact."""

    error: float


class SimulatedArray(np.ndarray[Any, Any]):
    """An array with an ``error`` of its shape. What is computed from it has none."""

    error: Any

    def __reduce__(self) -> Any:
        plain = np.asarray(self)
        return (with_error, (plain, self.error)) if hasattr(self, "error") else plain.__reduce__()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


def with_error(values: Lane, errors: Lane) -> Any:
    found: Any = np.asarray(values).view(SimulatedArray) if np.ndim(values) else Simulated(values)
    found.error = errors if np.ndim(values) else float(errors)
    return found
