"""Finding where a density's mass lies, for many parameter sets at once.

A scan over two hundred orders of magnitude brackets the peaks of the log density, zooming pins them down, and
further scans around them look for more. Scans have shape (sets, points).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thetahat.numerics.roots import Floats

Function = Callable[..., Any]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

_DISTANCES = np.exp(np.clip(3 * np.sinh(np.arange(-51, 52) / 10), -230, 230))
_AROUND = np.exp(np.r_[-1:16:0.2, 16:40:3])  # in widths of a peak
_ZOOM = np.linspace(0, 1, 17)
_MOST_PEAKS = 8
_NEGLIGIBLE = 50  # drop in log mass from the top


@dataclass(frozen=True)
class Mesh:
    """A density's parameter sets and what is known of its shape. Arrays have shape (sets,) unless noted."""

    guide: Function
    discrete: bool
    lower: Floats
    upper: Floats
    args: tuple[Floats, ...]
    centres: Floats  # (landmarks, sets): the two ends, then the peaks
    widths: Floats  # (landmarks, sets)
    horizon: Floats  # the formula is not to be believed above this
    mode: Floats
    top: Floats  # the highest log mass per unit of log length; NaN if no mass was found
    first: Floats  # the outermost knots: beyond them lie the tails
    last: Floats
    knots: NDArray[np.complex128]  # sorted keys of (set, x)

    def evaluate(self, function: Function, sets: Indices, x: Floats) -> Floats:
        """A function of (x, *args) at x of shape (rows, points), where each row belongs to one of `sets`."""
        args = (arg[0] if arg.size == 1 else arg[sets, None] for arg in self.args)
        values = np.asarray(function(x, *args), float)
        return values if values.shape == x.shape else np.broadcast_to(values, x.shape)

    def height(self, sets: Indices, x: Floats) -> Floats:
        """The guide, with -inf wherever its formula fails."""
        height = self.evaluate(self.guide, sets, x)
        return np.where((height < np.inf) & (x <= self.horizon[sets, None]), height, -np.inf)

    def length(self, sets: Indices, x: Floats) -> Floats:
        """The scale on which the density is expected to vary at x, whose last axis runs along `sets`."""
        centres, widths = self.centres[:, sets], self.widths[:, sets]
        length: Floats = (np.abs(x[..., None, :] - centres) + widths).min(axis=-2)
        return length

    def margin(self, end: Floats) -> Floats:
        """How near an end the floats still lie densely enough to integrate on."""
        if self.discrete:
            return np.zeros_like(end)
        return np.asarray(np.fmax(256 * np.spacing(np.abs(end)), 1e-300))

    def snap(self, x: Floats) -> Floats:
        return np.rint(x) if self.discrete else x


def keys(sets: Indices, x: Floats) -> NDArray[np.complex128]:
    """Pairs that NumPy sorts and searches by set first and by x second."""
    pairs = sets.astype(complex)
    pairs.imag = x
    return pairs


def ragged(counts: Indices) -> tuple[Indices, Indices]:
    """The row and the position in it of each item, for rows of the given lengths laid end to end."""
    rows = np.repeat(np.arange(counts.size), counts)
    return rows, np.arange(rows.size) - (np.cumsum(counts) - counts)[rows]


def locate(guide: Function, table: Floats, discrete: bool) -> Mesh:
    """The mesh for a table of shape (2 + arguments, sets): the support's ends, then the arguments."""
    return _locate(guide, table.tobytes(), table.shape[1], discrete)


@lru_cache(maxsize=128)  # a density is integrated against many integrands in a row
def _locate(guide: Function, table: bytes, count: int, discrete: bool) -> Mesh:
    lower, upper, *args = np.frombuffer(table).reshape(-1, count)
    ends, unknown, every = np.array([lower, upper]), np.full(count, np.nan), np.arange(count)
    bare = Mesh(guide, discrete, lower, upper, tuple(args), ends, np.full(ends.shape, float(discrete)),
                np.full(count, np.inf), unknown, unknown, unknown, unknown, np.empty(0, complex))  # fmt: skip
    bare = replace(bare, horizon=_horizon(bare))
    scan = _first_scan(bare)
    mesh, around, known = bare, np.empty((count, 0)), np.zeros(count, int)
    for _ in range(4):
        x = _sorted_inside(bare, np.hstack([scan, around]))
        height = bare.height(every, x)
        sets, brackets = _brackets(x, height)
        found = np.bincount(sets, minlength=count)
        if (found <= known).all():
            break
        known = found
        mesh = _with_peaks(bare, sets, brackets)
        centres, widths = mesh.centres[2:].T[..., None], mesh.widths[2:].T[..., None]
        around = np.nan_to_num(centres + widths * np.r_[-_AROUND, 0, _AROUND], posinf=0, neginf=0)
        around = around.reshape(count, -1)
    return _with_knots(mesh, x, height)


def _horizon(mesh: Mesh) -> Floats:
    """Where to stop believing a formula that falls, and then revives at 1e100.

    A difference of log gamma functions does so, as it cancels to zero. At 1e10 it still has four digits.
    """
    x = np.maximum([1, 1e3, 1e10, 1e100], mesh.lower[:, None])
    height = mesh.height(np.arange(len(x)), np.minimum(x, mesh.upper[:, None]))
    revives = np.minimum(height[:, :2].max(axis=1), height[:, 3]) > height[:, 2] + 10
    return np.where(revives & (height[:, 3] > -200) & np.isinf(mesh.upper), 1e10, np.inf)


def _first_scan(mesh: Mesh) -> Floats:
    lower, upper = mesh.lower[:, None], mesh.upper[:, None]
    # A location is usually an argument, and may be the only place where the density does not underflow.
    blocks = [np.zeros_like(lower), *(arg[:, None] for arg in mesh.args)]
    for origin, side, wanted in (
        (lower, 1, np.isfinite(lower)),
        (upper, -1, np.isfinite(upper)),
        # Staggered, because noise in the guide would make a peak of two points that nearly coincide.
        (blocks[0], 1.15, (lower < 0) & (upper > 0)),
        (blocks[0], -1.15, (lower < 0) & (upper > 0)),
    ):
        if wanted.any():
            blocks.append(origin + side * _DISTANCES)
    if np.isfinite(upper - lower).any():
        blocks.append(lower + (upper - lower) * np.linspace(0, 1, 65)[1:-1])
    return np.asarray(np.nan_to_num(np.hstack(blocks), posinf=0, neginf=0))


def _sorted_inside(mesh: Mesh, x: Floats) -> Floats:
    low, high = (mesh.margin(end) for end in (mesh.lower, mesh.upper))
    if not mesh.discrete:
        nearest = np.minimum(_DISTANCES[0], 1e-20 * (mesh.upper - mesh.lower))
        low, high = np.maximum(low, nearest), np.maximum(high, nearest)
    low, high = mesh.lower + low, np.minimum(mesh.upper - high, mesh.horizon)
    scan: Floats = np.sort(np.clip(mesh.snap(x), low[:, None], high[:, None]), axis=1)
    return scan


def _brackets(x: Floats, height: Floats) -> tuple[Indices, Floats]:
    """The highest local maxima of each scan, best first: their sets, and (left, best, right) in rows."""
    # Points level with their predecessor are dropped, so that rounding makes no peaks on a plateau.
    kept = np.ones(x.shape, bool)
    kept[:, 1:] = np.abs(np.diff(height)) > 1e-10 * (1 + np.abs(np.maximum(height[:, 1:], height[:, :-1])))
    sets, x, height = np.nonzero(kept)[0], x[kept], height[kept]
    at = np.arange(sets.size)
    same = sets[1:] == sets[:-1]
    left, right = at - np.r_[False, same], at + np.r_[same, False]
    at = at[(height >= height[left]) & (height >= height[right]) & (height > -np.inf)]
    at = at[np.lexsort((-height[at], sets[at]))]
    at = at[ragged(np.bincount(sets[at]))[1] < _MOST_PEAKS]
    return sets[at], np.column_stack([x[left[at]], x[at], x[right[at]]])


def _zoom(mesh: Mesh, sets: Indices, brackets: Floats) -> Floats:
    """Narrow each bracket until the guide is level across it, or its best point is an end."""
    brackets, todo = brackets.copy(), np.arange(sets.size)
    for _ in range(60):
        left, best, right = brackets[todo].T[..., None]
        x = mesh.snap(
            np.hstack([best, left + (best - left) * _ZOOM[:-1], right + (best - right) * _ZOOM[:-1]])
        )
        height = mesh.height(sets[todo], x)
        best, top = x[np.arange(todo.size), height.argmax(axis=1), None], height.max(axis=1)
        left = np.where(x < best, x, left).max(axis=1)
        right = np.where(x > best, x, right).min(axis=1)
        narrowed = right - left < brackets[todo, 2] - brackets[todo, 0]
        brackets[todo] = np.column_stack([left, best, right])
        sloped = top - height.min(axis=1) > 1e-12 * (1 + np.abs(top))
        todo = todo[narrowed & sloped & (left < best[:, 0]) & (best[:, 0] < right)]
        if not todo.size:
            break
    return brackets


def _with_peaks(mesh: Mesh, sets: Indices, brackets: Floats) -> Mesh:
    left, peak, right = _zoom(mesh, sets, brackets).T
    lower, upper = mesh.lower[sets], mesh.upper[sets]
    distances = (right - left)[:, None] * 2.0 ** np.arange(80)
    x = np.hstack([peak[:, None], peak[:, None] - distances, peak[:, None] + distances])
    height = mesh.height(sets, np.clip(x, lower[:, None], upper[:, None]))
    top = height[:, 0]
    width = np.where(height < top[:, None] - 0.3, np.abs(x - peak[:, None]), np.inf).min(axis=1)
    width = np.minimum(width, np.minimum(peak - lower, upper - peak) + mesh.discrete)
    width[(peak == left) | (peak == right)] = np.inf  # the end itself is the landmark

    place = ragged(np.bincount(sets))[1]
    peaks, widths, tops = (
        np.full((place.max() + 1, mesh.lower.size), fill) for fill in (0.0, np.inf, -np.inf)
    )
    peaks[place, sets], widths[place, sets], tops[place, sets] = peak, width, top
    found = np.where(peak == left, lower, np.where(peak == right, upper, peak))
    mode = mesh.mode.copy()
    highest = place == tops.argmax(axis=0)[sets]
    mode[sets[highest]] = found[highest]
    widths[0, np.isinf(widths).all(axis=0) & np.isinf(mesh.centres).all(axis=0)] = 1  # any landmark will do
    return replace(
        mesh, centres=np.vstack([mesh.centres, peaks]), widths=np.vstack([mesh.widths, widths]), mode=mode
    )


def _with_knots(mesh: Mesh, x: Floats, height: Floats) -> Mesh:
    """Thin a scan to knots about two standard deviations, or a few factors of ten, apart."""
    every = np.arange(len(x))
    log_length = np.log(mesh.length(every, x.T).T)
    mass = height + log_length
    top = mass.max(axis=1)
    drop = top[:, None] - mass
    peak = ((x == mesh.centres[2:, :, None]) & np.isfinite(mesh.widths[2:, :, None])).any(axis=0)
    matters = (drop < _NEGLIGIBLE) | (peak & (drop < 700))
    first = np.where(x < np.where(matters, x, np.inf).min(axis=1, keepdims=True), x, x[:, :1]).max(axis=1)
    last = np.where(x > np.where(matters, x, -np.inf).max(axis=1, keepdims=True), x, x[:, -1:]).min(axis=1)
    if mesh.discrete:
        first = np.where(np.isfinite(mesh.lower), mesh.lower, first)
        last = np.where(np.isfinite(mesh.upper), mesh.upper, last) + 1
    else:
        # A tail that runs to a finite end must start near it, to be a function of the distance from it.
        first = np.fmin(first, mesh.lower + (last - mesh.lower) / 16)
        last = np.fmax(last, np.where(np.isfinite(mesh.upper), mesh.upper - (mesh.upper - first) / 16, last))
    score = np.sqrt(2 * np.minimum(drop, _NEGLIGIBLE))
    progress = np.cumsum(np.maximum(np.abs(np.diff(score)) / 1.5, np.abs(np.diff(log_length)) / 6), axis=1)
    chosen = peak.copy()
    chosen[:, 1:-1] |= np.diff(np.floor(progress)) > 0
    chosen &= (x > first[:, None]) & (x < last[:, None])
    knots = np.unique(keys(np.r_[every, every, np.nonzero(chosen)[0]], np.r_[first, last, x[chosen]]))
    top = np.where((top > -745) & (top < np.inf) & (mesh.lower <= mesh.upper), top, np.nan)
    return replace(
        mesh, top=top, first=first, last=last, knots=knots[np.isfinite(top[knots.real.astype(int)])]
    )
