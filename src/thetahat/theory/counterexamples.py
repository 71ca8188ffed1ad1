"""The search for two samples with equal statistics whose likelihoods are not proportional."""

from collections.abc import Callable

import numpy as np

from ..errors import Error, ModelError
from ..models.model import Model
from ..numerics.lanes import Array, Lane
from ..symbolic.primitive import Expr, symbol
from ..symbolic.source import compile_values
from .textbook import trial_values

X, N = symbol("x"), symbol("n")
_TRIALS, _PAIRS, _COUNTED = 24, 96, 6000
Pairs = tuple[Array, Array]


def is_refuted(model: Model, statistics: list[Expr]) -> bool:
    inputs = [X, N, *(model.structure.symbols[name] for name in model.covariates)]
    compute, rng = compile_values(statistics, inputs, [X]), np.random.default_rng(0)
    trials = trial_values(model, _TRIALS)
    for n in range(2, len(statistics) + 5):
        given = {name: rng.permutation(np.arange(n) % 4 + 1.0) for name in model.covariates}
        laws = [
            law for i in range(_TRIALS) if (law := _law(model, {k: v[i] for k, v in trials.items()}, given))
        ]

        def measure(x: Array, n: int = n, given: dict[str, Array] = given) -> Array:
            found = np.broadcast_arrays(*compute(x, np.float64(n), *given.values()), x[..., :1])
            return np.concatenate(found, axis=-1)[..., :-1]

        count = (_COUNTED if model.discrete else 2 * _PAIRS) // max(len(laws), 1)
        with np.errstate(all="ignore"):
            try:
                x = np.concatenate(
                    [
                        np.empty((0, n)),
                        *(law.sample((count, n), rng=rng, given=given or None) for law in laws),
                    ]
                )
                pairs = _matched(x, measure) if model.discrete else _projected(rng.permutation(x), measure)
                if len(pairs[0]) and _differ(pairs, laws, given):
                    return True
            except Error:
                continue
    return False


def _law(model: Model, values: dict[str, float], given: dict[str, Array]) -> Model | None:
    try:
        (law := model.at(**values))._values(given, "sample")
    except ModelError:
        return None
    return law


def _matched(x: Array, measure: Callable[[Array], Array]) -> Pairs:
    """Samples of counts that happen to have the same statistics."""
    x = np.unique(x[np.abs(x).max(axis=1, initial=0) < 1000], axis=0)
    values = measure(x)
    usable = (np.isfinite(values) & ((values == 0) | (np.abs(values) > 1e-200))).all(axis=1)
    order = np.lexsort([np.zeros(usable.sum()), *values[usable].astype(np.float32).T])
    x, values = x[usable][order], values[usable][order]
    equal: Lane = (np.abs(np.diff(values, axis=0)) <= 4e-16 * np.abs(values[1:])).all(axis=1)
    # A function that has run out of digits makes unlike samples look equal. It then misses a change too.
    equal &= _responds(x[1:], measure, 0.01)
    return x[:-1][equal], x[1:][equal]


def _responds(x: Array, measure: Callable[[Array], Array], step: float) -> Lane:
    values: Lane = measure(x)
    moved = measure(x[:, None] + step * np.eye(x.shape[1]) * (1 + np.abs(x[:, None])))
    return (np.abs(moved - values[:, None]) > 1e-7 * step * np.abs(values[:, None])).any(axis=1).all(axis=1)


def _projected(samples: Array, measure: Callable[[Array], Array]) -> Pairs:
    """Half of the samples are moved, by Gauss and Newton's method, to the statistics of the other half."""
    x, y = np.split(samples[: len(samples) // 2 * 2], 2)
    wanted, step = measure(x), np.zeros(y.shape)
    for _ in range(40 if wanted.size else 0):
        values, sizes = measure(y), 1e-7 * (np.abs(y) + 1e-3)
        slopes = (measure(y[:, None] + sizes[:, None] * np.eye(y.shape[1])) - values[:, None]) / sizes[
            ..., None
        ]
        slopes = np.nan_to_num(slopes, posinf=0.0, neginf=0.0).swapaxes(1, 2)
        units = np.linalg.norm(slopes, axis=2, keepdims=True) + 1e-300
        misses = np.nan_to_num((wanted - values)[..., None] / units, posinf=0.0, neginf=0.0)
        step = (np.linalg.pinv(np.nan_to_num(slopes / units), rcond=1e-5) @ misses)[..., 0]
        shorter = y[:, None] + step[:, None] * 0.25 ** np.arange(5)[:, None]
        y = shorter[np.arange(len(y)), np.isfinite(measure(shorter)).all(axis=2).argmax(axis=1)]
    equal = (np.abs(measure(y) - wanted) <= 1e-13 * np.abs(wanted)).all(axis=1) & _responds(y, measure, 1e-3)
    equal &= np.abs(step).max(axis=1, initial=0) <= 1e-11 * np.abs(y).max(axis=1, initial=0)
    return x[equal], y[equal]


def _differ(pairs: Pairs, laws: list[Model], given: dict[str, Array]) -> bool:
    """Whether, for two samples that can both occur, the likelihood ratio changes with the parameters."""
    first, second = (
        np.array([law.logpdf(x, given=given or None).sum(axis=1) for law in laws]) for x in pairs
    )
    possible = np.isfinite(first).any(axis=0) & np.isfinite(second).any(axis=0)
    both = (np.abs(first) < 1e4) & (np.abs(second) < 1e4)
    spread = np.where(both, first - second, -np.inf).max(axis=0) - np.where(both, first - second, np.inf).min(
        axis=0
    )
    excluded = ((np.minimum(first, second) == -np.inf) & (np.maximum(first, second) > -200)).any(axis=0)
    return bool((possible & ((spread > 1e-3) | excluded)).any())
