"""The sentences that qualify a fit or an interval."""

import numpy as np

from ..data.sample import Sample
from ..errors import plural, quoted
from ..likelihood.chart import chart_of
from ..likelihood.information import moves_a_sharp_end
from ..models.limits import Path, paths_of
from ..models.model import Model
from ..numerics.lanes import Lane, is_batch
from ..symbolic.source import compile_values
from .diagnosis import STATUSES, joined
from .estimates import Estimates
from .outcomes import Outcome
from .profile import End
from .solving import Task
from .survey import is_rugged

FEW_EVENTS = 30
CLOSE_RIVAL = 4.0
NOMINAL = (
    "The interval and the error are nominal: they take the median criterion for the law of the data, and may "
    "cover far less than they say."
)


def among(flags: Lane, sentence: str) -> list[str]:
    """A sentence about one sample, or about however many groups it is true of."""
    if not is_batch(flags):
        return [sentence] if flags else []
    count = int(flags.sum())
    return [f"In {plural(count, 'group')}: {sentence}"] if count else []


def fit_notes(task: Task, estimates: Estimates) -> list[str]:
    model = task.model
    chart, notes = chart_of(model), []
    limited = (estimates.outcome == Outcome.BOUNDARY) & (estimates.limit == "")
    for path in paths_of(model):
        notes += among(estimates.limit == path.limit.name, _limit_sentence(model, path))
    for i, name in enumerate(model.parameters):
        pinned, value = limited & (estimates.sides[i] != 0), estimates.params[i]
        rest = "so it has no standard error, and its interval is one-sided."
        notes += among(
            pinned & estimates.edges[i], f"{name} is where the support ends at the most extreme value, {rest}"
        )
        family = next((slot.limit for slot in chart.homes[i] if slot.limit), None)
        infinite = pinned & np.isinf(value)
        limit = f"{name} is infinite" + (f", which is the {family} distribution" if family else "")
        notes += among(infinite, f"{limit}, {rest}")
        ended = pinned & ~infinite & ~estimates.edges[i]
        if family := next((slot.at_zero for slot in chart.homes[i] if slot.at_zero), None):
            notes += among(ended & (value == 0), f"{name} is 0, which is the {family} distribution, {rest}")
            ended = ended & (value != 0)
        notes += among(ended, f"{name} is at the end of its range, {rest}")
    notes += among(
        estimates.outcome == Outcome.OUT_OF_RANGE,
        'The moments give parameters that are out of range, or that rule out some values. Use method="ml".',
    )
    if task.method == "ml":
        notes += _cautions(task, estimates)
        notes += among(
            abs(estimates.lead) < 1e-7,
            "Nearby values fit exactly as well, as any between the two middle values does for a median."
            if model.cornered
            else "Other parameter values fit exactly as well. Bounds can choose between them.",
        )
        notes += among(
            (estimates.lead >= 1e-7) & (estimates.lead < CLOSE_RIVAL) & (not is_rugged(model)),
            "Another maximum is nearly as high. Standard errors ignore it; profile intervals allow for it.",
        )
        if (chart.nonlinear or (model.circular and chart.inner)) and not (
            is_rugged(model) and len(model.parameters) == 1
        ):
            notes.append("With a nonlinear expression the maximum is local: there may be a higher one.")
        elif model.differenced or (model.composite and model.searches):
            notes.append("This is the best regular maximum from many starts: there may be a higher one.")
    elif task.method == "spacings":
        notes += _cautions(task, estimates)
        if moves_a_sharp_end(model.structure):
            notes.append(
                "At an end of the support the errors are far from normal, so a Wald interval is no guide."
            )
    else:
        notes += among(
            (estimates.outcome == Outcome.OK) & ~np.isfinite(estimates.cov).all(axis=(0, 1)),
            "The fitted tail is too heavy for these estimates to have standard errors.",
        )
    return notes + sample_notes(task.sample)


def _limit_sentence(model: Model, path: Path) -> str:
    moving = joined([name for name in model.parameters if name not in path.renamed])
    remedy = (
        "The data say nothing of the population beyond the truncation: fit that family, or fix a parameter."
        if path.limit.cut
        else "Quantities are those of that family, which is the simpler model to fit."
    )
    return (
        f"The likelihood is highest in the limit where this is the {path.limit.name} distribution, so there "
        f"is no standard error for {moving}, and an interval may be one-sided. {remedy}"
    )


def sample_notes(sample: Sample) -> list[str]:
    notes = []
    if sample.window is not None:
        notes.append("The data are truncated. Quantities and the distribution describe the whole population.")
    if sample.dropped:
        notes.append(f"Dropped {plural(sample.dropped, 'row')} with a missing value.")
    return notes


def _cautions(task: Task, estimates: Estimates) -> list[str]:
    model, structure = task.model, task.model.structure
    inputs = [structure.symbols[name] for name in (*model.parameters, *model.fixed)]
    notes = []
    for i, (test, sentence) in enumerate(model.cautions(structure.standard())):
        if test.free_symbols <= set(inputs):
            compute = structure.keep(("caution", i), lambda test=test: compile_values([test], inputs))  # type: ignore[misc]
            (margin,) = compute(*estimates.params, *model.fixed.values())
            notes += among((margin < 0) & (estimates.outcome <= Outcome.BOUNDARY), sentence)
    return notes


def interval_notes(estimates: Estimates, on_edges: Lane, split: Lane) -> list[str]:
    answered, events = estimates.outcome <= Outcome.OUT_OF_RANGE, estimates.events
    few = f"fewer than {FEW_EVENTS}" if np.ndim(events) else str(round(float(events)))
    kind = "value" if np.all(events == estimates.n) else "uncensored value"
    sentences = {
        f"With {few} {kind}{'s' * (few != '1')}, a large-sample interval may cover less than it says.": (
            events < FEW_EVENTS
        ),
        "At an end of the support the cut-off is that of an exponential variable.": on_edges > 0,
        "A denominator may be zero, so the data do not limit that ratio on either side.": split > 0,
    }
    return [note for sentence, flags in sentences.items() for note in among(answered & flags, sentence)]


def _lost(share: float) -> list[str]:
    return [f"Up to {share:.0%} of the simulated samples had no estimate, and were left out."] * bool(
        share > 0.01
    )


def bootstrap_notes(estimates: Estimates, lost: float, extreme: Lane, refusals: Lane) -> list[str]:
    shape, notes = np.shape(estimates.outcome), _lost(float(lost))
    sentence = (
        "An end lies among the bootstrap's last few samples, so it may be too short. Raise replicates=."
    )
    notes += among(extreme.reshape(shape)[()], sentence)
    for refusal in dict.fromkeys(filter(None, refusals)):
        notes += among((refusals == refusal).reshape(shape)[()], refusal)
    return notes + interval_notes(estimates, 0, 0)


def calibration_notes(task: Task, lost: float, ends: Lane, statuses: Lane) -> list[str]:
    model, notes = task.model, []
    if model.latent:
        drawn = "once for each sample" if model.shared else "for each value"  # type: ignore[attr-defined]
        notes.append(
            f"The coverage holds on average over the prior of {joined(model.latent)}, drawn {drawn}."
        )
    notes += _lost(lost)
    empty = (ends[0] == ends[1]) & (statuses != End.OK).all(axis=0)
    sentence = "The data are unusual for every value, so the interval has shrunk to a limit. Check the model."
    return notes + among(empty[0] if task.sample.groups is None else empty, sentence)


def stepped_note(of: str) -> str:
    return (
        f'{quoted(of)} moves in whole steps, so it has no interval. Ask for a probability, such as "sf(5)".'
    )


def failure_summary(estimates: Estimates) -> str:
    outcome = estimates.outcome
    return counted_failures(np.array(STATUSES)[outcome[outcome > Outcome.OUT_OF_RANGE]], len(outcome))


def counted_failures(statuses: Lane, groups: int) -> str:
    kinds, counts = np.unique(statuses, return_counts=True)
    listed = joined([f"{count:,} {status}" for status, count in zip(kinds, counts, strict=True)])
    return f"{len(statuses):,} of {groups:,} groups have no answer and hold NaN: {listed}."
