"""A few weighted rows with the same column sums as many. Caratheodory's theorem says that there are such."""

import numpy as np

from .lanes import Array, Integers

_CLUSTERS = 96


def equivalent_rows(table: Array, weights: Array) -> tuple[Integers, Array]:
    """Rows of ``table``, ``(k, n)``, and positive weights for them: at most k + 1, with the same total.

    Each round keeps the few clusters of rows whose means give the mean of all (Maalouf and others, 2019).
    """
    from scipy.optimize import nnls

    rows, size = np.arange(len(weights)), len(table) + 1
    clusters = max(_CLUSTERS, 4 * size)
    while len(rows) > size:
        starts = np.unique(np.arange(clusters) * len(rows) // clusters)
        masses = np.add.reduceat(weights, starts)
        means = np.add.reduceat(table * weights, starts, axis=1) / masses
        shares = masses / masses.sum()
        # On orthonormal axes about the mean, no statistic's digits are lost to another's.
        centred = means - (means @ shares)[:, None]
        centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
        axes = np.linalg.qr(np.vstack([np.ones(len(shares)), centred]).T)[0].T
        found = nnls(axes, axes @ shares, maxiter=30 * clusters)[0]
        factors = np.repeat(found / shares, np.diff(starts, append=len(rows)))
        kept = np.flatnonzero(factors)
        if len(kept) == len(rows):
            break
        rows, table, weights = rows[kept], table[:, kept], weights[kept] * factors[kept]
    return rows, weights
