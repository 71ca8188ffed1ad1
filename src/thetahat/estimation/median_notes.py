"""The sentences that qualify a fit by the median criterion."""

from collections.abc import Callable

import numpy as np

from ..nuisance.model import Marginalized
from ..numerics.lanes import Lane
from .estimates import Estimates, natural
from .maximum import Solution
from .notes import among
from .solving import Task

_CHECKED = 32


def median_notes(task: Task, estimates: Estimates, solutions: Callable[[], list[Solution]]) -> list[str]:
    model = task.model
    assert isinstance(model, Marginalized)
    if bare := model.recipe.bare:
        return [
            f"With only the median of {bare[0]}, there are no standard errors. Fit again at other plausible "
            f"values of {bare[0]} to see how far the estimates move."
        ]
    notes = ["A median estimate may miss by more than its standard error, however large the sample."]
    if model.recipe.plug_in:
        return notes
    if task.sample.groups is not None:
        return notes + among(estimates.lead < np.inf, "The criterion has other local maxima.")
    (solution,) = solutions()
    others = [
        f"{_listed(model, natural(solution._replace(verdict=rival))[0])} "
        f"({solution.verdict.value - rival.value:.3g} lower)"
        for rival in solution.rivals
    ]
    notes += [f"The criterion has other local maxima: {'; '.join(others)}."] if others else []
    if not model.recipe.jumps:
        sample, rows = task.sample, slice(None, None, -(-len(task.sample.low) // _CHECKED))
        x = np.where(np.isfinite(sample.low), sample.low, sample.high)[rows]
        given = {name: column[rows][np.isfinite(x)] for name, column in sample.covariates.items()}
        at = model.at(**dict(zip(model.parameters, estimates.params, strict=True)))
        error = np.max(at.error(x[np.isfinite(x)], given=given), initial=0.0)
        notes += (
            [f"The criterion's relative error at a value is up to about {error:.1g}."] if error > 1e-5 else []
        )
    return notes


def _listed(model: Marginalized, values: list[Lane]) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in zip(model.parameters, values, strict=True))
