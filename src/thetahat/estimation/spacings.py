"""The maximum product of spacings (Cheng and Amin, 1983; Ranneby, 1984).

The gaps between the ordered values are ranges, and their product is the likelihood of one value in each.
Tied values share the gap below them (Shao and Hahn, 1999). A censored value keeps its own probability.
"""

from collections.abc import Mapping

import numpy as np

from ..likelihood.batches import Batch
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..likelihood.terms import ABOVE, BELOW, BETWEEN, EXACT, HIGH, Rows, X
from ..models.functions import known_support
from ..numerics.lanes import Array, choose
from ..numerics.sketch import Sketch
from ..symbolic.sums import WEIGHT
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome


def _gaps(frame: Frame, rows: Rows) -> list[Rows]:
    ordered = Sketch(rows.columns[X], rows.columns.get(WEIGHT)).in_order()[0]
    x, weights = ordered.values, np.round(ordered.weights)
    # A value on a known end of the support has no gap beyond it, so it is tied with its neighbour.
    lower, upper = known_support(frame.model.structure, frame.model.fixed)
    inside = ~((x <= lower) | (x >= upper))
    x = np.clip(x, np.where(inside, x, x[-1]).min(axis=0), np.where(inside, x, x[0]).max(axis=0))
    before: Array = np.concatenate([x[:1], x[:-1]])
    before = np.maximum.accumulate(np.where(before < x, before, x[0]), axis=0)
    least = x == x[0]
    between = {
        X: np.where(least, before[-1], before),
        HIGH: np.where(least, x[-1], x),
        WEIGHT: weights * ~least,
    }
    return [
        Rows(BELOW, {X: x[:1], WEIGHT: (weights * least).sum(axis=0, keepdims=True)}),
        *[Rows(BETWEEN, between)] * (not least.all()),
        Rows(ABOVE, {X: x[-1:]}),
    ]


def maximum_spacings(frame: Frame, start: Mapping[str, float] | None) -> Solution:
    """The verdict's value is the log-likelihood, which has no other part in it."""
    batch = frame.batch
    terms = [gap for rows in batch.terms for gap in (_gaps(frame, rows) if rows.kind == EXACT else [rows])]
    found = maximum_likelihood(
        Frame(frame.model, frame.chart, Batch(batch.survey, terms, batch.groups), whole=True), start
    )
    value, outcome = Objective.of(frame, derivatives=False)(found.verdict.point)[0], found.verdict.outcome
    # One distinct value gives a median, and no more.
    lone = (frame.sketch.low == frame.sketch.high) & (len(found.verdict.point) > 1)
    verdict = found.verdict._replace(
        value=choose(value == value, value, -np.inf), outcome=choose(lone, Outcome.UNBOUNDED, outcome)
    )
    return found._replace(frame=frame, verdict=verdict, rivals=())
