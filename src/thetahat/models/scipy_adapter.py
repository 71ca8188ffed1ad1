"""A distribution that scipy has no name for, behind scipy's interface."""

from collections.abc import Sequence
from typing import Any

from scipy import stats


def adapt(model: Any, given: Any, support: Sequence[float]) -> Any:
    mass = "pmf" if model.discrete else "pdf"
    names = {mass: "pdf", f"log{mass}": "logpdf", "ppf": "quantile"}
    names |= {name: name for name in ("cdf", "logcdf", "sf", "logsf", "isf")}

    def forward(name: str) -> Any:
        return lambda _, x: getattr(model, name)(x, given=given)

    members = {f"_{theirs}": forward(ours) for theirs, ours in names.items()}
    members["_stats"] = lambda _: (model.mean(given=given), model.var(given=given), None, None)
    base = stats.rv_discrete if model.discrete else stats.rv_continuous
    return type(model.family, (base,), members)(a=support[0], b=support[1], name=model.family)()
