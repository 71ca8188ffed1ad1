"""``thetahat families``: what --model can name."""

from argparse import Namespace

from thetahat.models.families import FAMILIES
from thetahat.models.slots import Slot, Threshold
from thetahat.tables import Page


def _names(slots: tuple[Slot, ...]) -> str:
    return ", ".join(f"[{slot.name}]" if isinstance(slot, Threshold) else slot.name for slot in slots)


def run(options: Namespace) -> str:
    rows = [
        [
            family.__name__,
            "counts" if family.discrete else "continuous",
            _names(family.slots),
            "; ".join(_names(form.slots) for form in family.forms),
        ]
        for family in FAMILIES
    ]
    facts = ['A threshold, [loc], is 0 unless it is given. Fix an argument as in "Weibull(shape=2)".']
    return str(Page("Families", ["", "values", "arguments", "or"], rows, 4, facts, []))
