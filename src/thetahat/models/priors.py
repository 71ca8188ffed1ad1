"""One parameter's prior as a distribution: thetahat's, its text, a `Discrete`, or a frozen one of scipy's."""

from typing import Any

import numpy as np

from ..errors import ModelError
from .discrete import Discrete
from .model import Model
from .text import read_text


def is_distribution_text(text: str) -> bool:
    """As against a density, which has no keywords."""
    return "=" in text or "[" in text


def as_distribution(name: str, given: Any) -> Any:
    """The checked distribution, or None if this is no kind of one."""
    given = read_text(given) if isinstance(given, str) else given
    if isinstance(given, Model):
        if given.parameters or given.covariates or any(map(np.ndim, given.fixed.values())):
            raise ModelError(f"The prior of {name}, {given}, must have one number for each argument.")
        if given.atom:
            raise ModelError(
                f"The prior of {name} has a mass at 0 beside a density. Put a narrow component of a Mixture "
                "there, or compare two posteriors with bayes_factor()."
            )
    elif (
        type(given).__module__.startswith("scipy") and hasattr(given, "cdf") and not hasattr(given, "freeze")
    ):
        if not hasattr(given, "support") or np.shape(given.support()) != (2,) or np.isnan(given.median()):
            raise ModelError(f"The prior of {name} must be one distribution with valid arguments.")
    elif not isinstance(given, Discrete):
        return None
    return given


def has_atoms(distribution: Any) -> bool:
    if isinstance(distribution, Model | Discrete):
        return distribution.discrete
    kinds = type(getattr(distribution, "dist", distribution)).__mro__
    return any(kind.__name__ in ("rv_discrete", "DiscreteDistribution") for kind in kinds)


def components_of(distribution: Any) -> list[Any]:
    """Of a mixture, however it is wrapped or nested; none for anything else."""
    if parts := getattr(distribution, "components", None):
        return [inner for part in parts for inner in components_of(part) or [part]]
    wrapped = getattr(distribution, "inner", None) or getattr(
        getattr(distribution, "_source", None), "given", None
    )
    latent: Any = getattr(distribution, "latent", None)
    return [] if wrapped is None or latent else components_of(wrapped)


def method_of(distribution: Any, *names: str) -> Any:
    """The first that it has: thetahat and scipy's two generations name some methods differently."""
    return next(getattr(distribution, name) for name in names if hasattr(distribution, name))


def support_of(distribution: Any) -> tuple[float, float]:
    own = isinstance(distribution, Model | Discrete)
    low, high = distribution.quantile([0.0, 1.0]) if own else distribution.support()
    return float(low), float(high)


def share_within(distribution: Any, low: float, high: float) -> float:
    """Of a continuous distribution."""
    if low == -np.inf and high == np.inf:
        return 1.0
    above = method_of(distribution, "sf", "ccdf")
    return float(max(distribution.cdf(high) - distribution.cdf(low), above(low) - above(high)))


def described(distribution: Any) -> str:
    if not type(distribution).__module__.startswith("scipy"):
        return repr(distribution).removesuffix(".0")
    if not hasattr(distribution, "dist"):
        return f"scipy's {distribution}"
    arguments = [*map(str, distribution.args), *(f"{key}={v}" for key, v in distribution.kwds.items())]
    return f"scipy's {distribution.dist.name}({', '.join(arguments)})"
