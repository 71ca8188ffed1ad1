"""Equal rows become one weighted row. Counts, binned values and a common censoring time are full of them."""

import numpy as np

from ..numerics.lanes import Array
from ..symbolic.primitive import Expr
from ..symbolic.sums import WEIGHT
from .batches import Batch, total_weight
from .terms import EXACT, HIGH, X

_WORTH_SORTING = 512
_GLIMPSE = 256


def without_ties(batch: Batch, discrete: bool) -> Batch:
    """Exact continuous values are left alone: they are seldom equal, and cheap to keep."""
    survey, terms = batch.survey, []
    for rows in batch.terms:
        if (discrete or rows.kind != EXACT) and rows.columns.keys() <= {X, HIGH, WEIGHT}:
            merged = _merged(rows.columns, discrete and rows.kind == EXACT)
            survey = merged if rows.columns is survey else survey
            rows = rows._replace(columns=merged)
        terms.append(rows)
    return batch._replace(survey=survey, terms=terms)


def _merged(columns: dict[Expr, Array], counts: bool) -> dict[Expr, Array]:
    values = {name: column for name, column in columns.items() if name != WEIGHT}
    x, weights = columns[X], columns.get(WEIGHT)
    if len(x) > 1 and not counts and all((column == column[0]).all() for column in values.values()):
        first = {name: column[:1] for name, column in values.items()}
        return first | {WEIGHT: total_weight(columns) + np.zeros_like(x[:1])}
    if x.ndim > 1 or len(x) < _WORTH_SORTING:
        return columns
    if counts and (least := x.min()) > x.max() - len(x):
        times = np.bincount((x - least).astype(np.intp), weights)
        present = np.flatnonzero(times)
        return {X: present + least, WEIGHT: times[present].astype(float)}
    keys = x + 1j * columns[HIGH] if HIGH in columns else x
    glimpse = keys[:: len(x) // _GLIMPSE]
    if 2 * len(np.unique(glimpse)) > len(glimpse):
        return columns
    _, heads, which = np.unique(keys, return_index=True, return_inverse=True)
    times = np.bincount(which, weights)
    return {name: column[heads] for name, column in values.items()} | {WEIGHT: times.astype(float)}
