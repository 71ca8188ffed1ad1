"""Outcomes in words: the status, the error and the remedy for each."""

from collections.abc import Sequence

from ..errors import ConvergenceError, DataError, Error, NoMaximumError, NotIdentifiedError
from ..likelihood.chart import Chart
from .outcomes import Outcome

_KINDS: dict[Outcome, tuple[str, type[Error]]] = {
    Outcome.OK: ("ok", Error),
    Outcome.BOUNDARY: ("boundary", Error),
    Outcome.OUT_OF_RANGE: ("out_of_range", Error),
    Outcome.FLAT: ("not_identified", NotIdentifiedError),
    Outcome.RIDGE: ("no_maximum", NoMaximumError),
    Outcome.KINKED: ("failed", ConvergenceError),
    Outcome.UNBOUNDED: ("no_maximum", NoMaximumError),
    Outcome.PINCHED: ("no_maximum", NoMaximumError),
    Outcome.WALLED: ("failed", ConvergenceError),
    Outcome.NO_START: ("failed", ConvergenceError),
    Outcome.STALLED: ("failed", ConvergenceError),
    Outcome.NO_SOLUTION: ("failed", ConvergenceError),
    Outcome.BAD_DATA: ("bad_data", DataError),
}
STATUSES = [_KINDS[outcome][0] for outcome in Outcome]


def error_kind(outcome: int) -> type[Error]:
    return _KINDS[Outcome(outcome)][1]


def joined(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def explain(outcome: int, chart: Chart, sides: Sequence[int], *, equal: bool, eventless: bool) -> str:
    """Why there is no answer. The flags: all values are the same; all are censored on one side."""
    moves = [
        f"{name} {'rises' if (side > 0) == transform.rising else 'falls'}"
        for i, (name, side, transform) in enumerate(zip(chart.names, sides, chart.transforms, strict=True))
        if abs(side) == 1 and chart.stands_apart(i)
    ]
    if outcome == Outcome.FLAT:
        names = [name for name, side in zip(chart.names, sides, strict=True) if side == 2] or chart.names
        if len(names) == 1:
            return (
                f"The data cannot determine {names[0]}: other values fit as well, perhaps because other "
                "parameters can do its work. Fix it, remove it under a prior with marginalize(), or take it "
                "out of the model."
            )
        return (
            f"The data cannot tell {joined(names)} apart: different values give the same likelihood. "
            "Fix one of them, remove one under a prior with marginalize(), or add data that separate them."
        )
    if outcome in (Outcome.RIDGE, Outcome.UNBOUNDED, Outcome.PINCHED) and eventless:
        return (
            "The likelihood has no maximum, because every value is censored on the same side. The data give "
            "only a limit: fix all the parameters but one, and take a one-sided interval."
        )
    if outcome in (Outcome.RIDGE, Outcome.UNBOUNDED, Outcome.PINCHED, Outcome.NO_SOLUTION) and equal:
        return (
            "There is no estimate, because all the values are equal and say nothing of the spread. Fix the "
            "spread, or give rounded values as ranges with low= and high=."
        )
    if outcome in (Outcome.RIDGE, Outcome.UNBOUNDED):
        cause = (
            "The covariates may predict some values exactly."
            if chart.inner
            else "Ties, few events or a family that does not suit the data can do this."
        )
        return (
            f"The likelihood has no maximum: it keeps rising as {joined(moves or ['the search goes on'])}. "
            f"{cause} Fix or bound a parameter, give rounded values as ranges, or choose a simpler model."
        )
    return {
        Outcome.PINCHED: "The likelihood has no maximum: it keeps rising as an end of the support closes on "
        'a value. Fix the shape or the threshold, use method="spacings", or give the values as ranges '
        "with low= and high=.",
        Outcome.WALLED: "The search stopped where an expression takes an argument out of its range, or a "
        "value out of the support. Give bounds=, or use a link such as exp(...) or expit(...).",
        Outcome.KINKED: "The likelihood has its top at a corner, as with abs() or an end of the support on a "
        "limit of censoring, and such fits are not supported. Fix that parameter, or choose a smooth model.",
        Outcome.NO_START: "No parameter values were found at which every value is possible. Give start=, or "
        "check the fixed values and the bounds against the data.",
        Outcome.NO_SOLUTION: 'No parameters were found that match these moments. Use method="ml".',
    }.get(
        Outcome(outcome),
        "The search ended before it reached a maximum. Give start= nearer to the answer, centre "
        "the covariates of a nonlinear expression, or fix a parameter.",
    )
