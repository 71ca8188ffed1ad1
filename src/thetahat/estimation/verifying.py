"""Checks that a user's formulas are a distribution where they are used."""

from collections.abc import Sequence

import numpy as np

from ..likelihood.frame import Frame
from ..numerics.lanes import Lane, choose, finite
from ..numerics.newton import Function
from .starts import Starter


def verify_at(frame: Frame, parameters: Sequence[Lane], usable: Lane = np.True_) -> None:
    model = frame.model
    known = dict(zip([*model.fixed, *model.covariates], frame.known, strict=True))
    known |= {name: known[name][0] for name in model.covariates}
    named = zip(model.parameters, parameters, strict=False)
    model.verify(known | {name: choose(usable, value, np.nan) for name, value in named})


def verify_near_start(frame: Frame, objective: Function) -> None:
    """For a problem with no answer: a wrong density may be why."""
    start, region = Starter(frame).point, frame.region([])
    for stretch in 1.0, 1.3:
        point = region.clip([u * stretch for u in start])
        verify_at(frame, frame.chart.natural(*point, *frame.constants), finite(objective(point, None)[0]))
