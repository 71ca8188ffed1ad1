"""A scipy distribution, classic or new: its arguments, its support and its functions."""

import pickle
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from itertools import product
from math import inf
from numbers import Real
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, choices, quoted
from ..numerics.lanes import Lane
from .slots import Positive, Probability, Slot, Trials

_NEW_NAMES = {"logsf": "logccdf", "ppf": "icdf", "isf": "iccdf"}
_LOCK = RLock()
_MOST_TRIALS = 48
_SHARES = np.linspace(0.04, 0.96, 11)


@contextmanager
def _quietly() -> Iterator[None]:
    """A search tries values that scipy warns of. The filters are global, so threads take turns."""
    with _LOCK, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def _slot(name: str, ends: Sequence[Any], whole: bool) -> Slot:
    """An end that depends on another argument is left to scipy's own check."""
    low, high = (float(e) if isinstance(e, Real) else far for e, far in zip(ends, (-inf, inf), strict=True))
    low, high = 0.0 if abs(low) < 1e-300 else low, 1.0 if 1 - 1e-15 < high < 1 else high
    if whole:
        return Trials(name)
    if low == 0 and high in (1, inf):
        return Positive(name) if high == inf else Probability(name)
    return Slot(name, low if low > -1e300 else -inf, high if high < 1e300 else inf, closed=True)


def _trial_values(slot: Slot) -> list[float]:
    if slot.upper < inf and slot.lower > -inf:
        return [slot.lower + (slot.upper - slot.lower) * share for share in (0.5, 0.15, 0.85)]
    if isinstance(slot, Trials):
        return [5.0, 2.0, 12.0]
    steps = [1.5, 0.3, 0.7, 3.0, 8.0, 30.0]
    if slot.lower > -inf or slot.upper < inf:
        return [slot.lower + s if slot.lower > -inf else slot.upper - s for s in steps]
    return [0.1, -0.3, 0.5, -1.5, 2.0, 6.0]


class Source:
    """Functions take a standardised value, and then the shapes.

    Attributes
    ----------
    roles : dict
        The class's own names for "loc" and "scale", if a new class has them.
    """

    def __init__(self, given: Any) -> None:
        from scipy import stats

        self.given, self.roles = given, dict[str, str]()
        self.classic = isinstance(given, stats.rv_continuous | stats.rv_discrete)
        self.is_instance = not self.classic and not isinstance(given, type)
        if self.classic:
            self.name, self.discrete = str(given.name), isinstance(given, stats.rv_discrete)
            if np.any(np.mod(getattr(given, "xk", 0), 1)):
                raise ModelError("A discrete model takes whole numbers. For a prior on others, use Discrete.")
            self.shapes = [Slot(name) for name in (given.shapes or "").replace(",", " ").split()]
            with suppress(AttributeError, NotImplementedError):
                self.shapes = [_slot(i.name, i.domain, i.integrality) for i in given._shape_info()]
            self._free_whole_shapes()
            return
        kind = type(given) if self.is_instance else given
        if not all(hasattr(kind, method) for method in ("logccdf", "icdf", "support")):
            raise ModelError(
                "from_scipy takes one of scipy's distributions of a single value, such as scipy.stats.fisk, "
                f'scipy.stats.Normal or "fisk", but this is {quoted(given)}.'
            )
        self.name = kind.__name__
        self.discrete = any(base.__name__ == "DiscreteDistribution" for base in kind.__mro__)
        forms = [] if self.is_instance else kind._parameterizations
        self.shapes = [
            _slot(name, p.domain.endpoints, "Integer" in type(p.domain).__name__)
            for name, p in (forms[0].parameters.items() if forms else ())
        ]
        self._free_whole_shapes()
        self._find_roles()

    def __call__(self, method: str, z: Lane, *shapes: Lane) -> Lane:
        method = "logpmf" if method == "logpdf" and self.discrete else method
        with _quietly():
            try:
                if self.classic:
                    return getattr(self.given, method)(
                        z, *(np.broadcast_arrays(*shapes) if len(shapes) > 1 else shapes)
                    )
                return getattr(self._built(shapes), _NEW_NAMES.get(method, method))(z)
            except (RuntimeError, OverflowError, ValueError):
                return np.full(np.broadcast(z, *shapes).shape, np.nan)[()]

    def _built(self, shapes: Sequence[Lane]) -> Any:
        if self.classic or self.is_instance:
            return self.given(*shapes) if self.classic else self.given
        unit = {name: float(role == "scale") for role, name in self.roles.items()}
        return self.given(**unit, **{slot.name: v for slot, v in zip(self.shapes, shapes, strict=True)})

    def end(self, upper: bool, *shapes: Lane) -> Lane:
        with _quietly():
            ends = self.given.support(*shapes) if self.classic else self._built(shapes).support()
        return np.asarray(ends[upper], float)[()]

    @_quietly()
    def moment(self, order: int, *shapes: Lane) -> Lane:
        """The mean, or a central moment."""
        if not self.classic:
            law = self._built(shapes)
            return law.mean() if order == 1 else law.moment(order, kind="central")
        if order > 4:
            return np.nan * sum(shapes, np.float64(0))
        if order < 3:
            return self.given.stats(*shapes, moments="mv"[order - 1])
        variance, shape = self.given.stats(*shapes, moments="v" + "sk"[order - 3])
        return (shape + 3 * (order - 3)) * variance ** (order / 2)

    def trials(self, fixed: dict[str, float]) -> Lane:
        """Valid values of the shapes, ``(count, shapes)``, ordinary ones first."""
        options = [[fixed[s.name]] if s.name in fixed else _trial_values(s) for s in self.shapes]
        table = np.array(list(product(*options)), float).reshape(int(np.prod([len(o) for o in options])), -1)
        table = table[~np.isnan(self.end(False, *table.T) + np.zeros(len(table)))]
        return table[:: len(table) // _MOST_TRIALS + 1]

    def _free_whole_shapes(self) -> None:
        """scipy calls some shapes whole, such as the n of nbinom, that need not be."""
        for i, slot in enumerate(self.shapes):
            if self.discrete and isinstance(slot, Trials) and len(table := self.trials({slot.name: 2.5})):
                self.shapes[i] = Positive(slot.name) if self.end(True, *table[0]) == inf else slot

    def _find_roles(self) -> None:
        """A location moves all quantiles alike, and a scale moves them in proportion."""
        if self.discrete or not self.shapes or not len(table := self.trials({})):
            return
        quantiles, roles = self("ppf", _SHARES, *table[0]), {}
        for slot, step in zip(self.shapes, np.diag(table[0] / 64), strict=True):
            change = (self("ppf", _SHARES, *(table[0] + step)) - quantiles) / step.sum()
            if np.allclose(change, 1, rtol=1e-7):
                roles["loc"] = slot.name
            elif slot.lower == 0 and np.allclose(
                np.diff(change) * 64 * step.sum(), np.diff(quantiles), rtol=1e-7, atol=0
            ):
                roles["scale"] = slot.name
        self.roles, self.shapes = roles, [slot for slot in self.shapes if slot.name not in roles.values()]

    @cached_property
    def ends(self) -> list[float | None]:
        """Of the support; None where it depends on the shapes."""
        table = self.trials({})
        found = [np.unique(self.end(upper, *table.T)) for upper in (False, True)]
        return [float(end[0]) if len(end) == 1 else None for end in found]

    @cached_property
    def sharp(self) -> tuple[bool, ...]:
        """Whether the density is positive and finite up to each end, whatever the shapes."""
        table, found = self.trials({}).T, []
        for upper in False, True:
            end = self.end(upper, *table)
            if self.discrete or not np.isfinite(end).all():
                found.append(False)
                continue
            way = self("ppf", 0.5, *table) - end
            near, nearer = (self("logpdf", end + way * share, *table) for share in (1e-7, 1e-10))
            found.append(bool(np.all(np.isclose(near, nearer, rtol=0, atol=0.05) & np.isfinite(near))))
        return tuple(found)


@lru_cache(maxsize=256)
def source_of(given: Any) -> Source:
    if not isinstance(given, str):
        return Source(given)
    from scipy import stats

    found = vars(stats).get(given)
    if not (hasattr(found, "support") and hasattr(found, "logcdf")):
        known = [
            name
            for name, value in vars(stats).items()
            if hasattr(value, "logcdf") and hasattr(value, "support")
        ]
        raise ModelError(f"scipy.stats has no distribution {quoted(given)}. {choices(given, known)}")
    return source_of(found)


class _Rebuilt(NamedTuple):
    make: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return self.make, ()


def storable(given: Any) -> Any:
    """A value, or a mapping of them, fit to be pickled. scipy can unpickle any Normal as the standard one."""
    if isinstance(given, Mapping):
        return {name: storable(value) for name, value in given.items()}
    if isinstance(given, type) or not (type(given).__module__.startswith("scipy") and hasattr(given, "icdf")):
        return given
    if type(given).__name__ == "Normal":
        return _Rebuilt(partial(given.__class__, mu=given.mu, sigma=given.sigma))
    if not np.array_equal(pickle.loads(pickle.dumps(given)).icdf(_SHARES), given.icdf(_SHARES)):
        raise ModelError(f"scipy does not pickle {given} faithfully. Use thetahat's own family instead.")
    return given
