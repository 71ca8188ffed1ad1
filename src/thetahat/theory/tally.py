"""Running sums of an estimator's errors, and the measures of risk that follow from them."""

import numpy as np

from ..numerics.lanes import Array, Lane


class Tally:
    """For each point of a grid. Powers are taken about an early mean and in an early unit, so that a large
    bias does not cancel nor a small error underflow."""

    def __init__(self, points: int) -> None:
        self.failures, self._sums = np.zeros(points, np.int64), np.zeros((6, points))
        self._pivots, self._units = np.full((2, points), np.nan)

    def add(self, point: int, errors: Array) -> None:
        sizes = np.abs(errors)
        if np.isnan(absolute := sizes.sum()):
            failed = np.isnan(errors)
            self.failures[point] += failed.sum()
            errors, absolute = errors[~failed], sizes[~failed].sum()
        if not len(errors):
            return
        if np.isnan(self._pivots[point]):
            early = np.r_[errors[:256][np.isfinite(errors[:256])], errors[:0]]
            pivot = np.median(early) if len(early) else 0.0
            self._pivots[point], self._units[point] = (
                pivot,
                np.abs(early - pivot).max(initial=0.0) or abs(pivot) or 1.0,
            )
        deviations = np.subtract(errors, self._pivots[point], out=sizes[: len(errors)])
        deviations /= self._units[point]
        squares = deviations * deviations
        powers = [np.einsum("i,i", squares, factor) for factor in (deviations, squares)]
        self._sums[:, point] += len(errors), absolute, deviations.sum(), squares.sum(), *powers

    def measures(self) -> dict[str, tuple[Array, Array]]:
        """Each over the replicates that have an estimate, with its Monte Carlo error."""
        count, unit = self._sums[0], self._units
        absolute, m1, m2, m3, m4 = self._sums[1:] / count
        second = np.where(np.isinf(m2), np.inf, np.maximum(m2 - m1 * m1, 0.0))
        third, fourth = m3 - 3 * m1 * m2 + 2 * m1**3, m4 - 4 * m1 * m3 + 6 * m1 * m1 * m2 - 3 * m1**4
        bias = self._pivots / unit + m1
        mse = np.where(np.isinf(m2), np.inf, second + bias * bias)

        def error(variance: Array) -> Lane:
            return np.sqrt(np.maximum(variance, 0.0) / (count - 1))

        spread = fourth - second * second
        return {
            "bias": (bias * unit, error(second) * unit),
            "variance": (second * count / (count - 1) * unit**2, error(spread) * unit**2),
            "mse": (mse * unit**2, error(spread + 4 * bias * (third + bias * second)) * unit**2),
            "mae": (absolute, error(mse - (absolute / unit) ** 2) * unit),
        }
