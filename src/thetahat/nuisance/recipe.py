"""How a criterion is computed for one structure of model and one set of priors."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from ..errors import ModelError
from ..models.functions import Functions
from ..models.model import Model
from ..models.slots import Arguments
from ..models.structure import Structure
from ..numerics.variates import Atoms
from ..symbolic.primitive import Expr, symbol, symbols_in
from ..symbolic.source import compile_values
from .conditional import Conditional, abstracted, outline, unshifted
from .conjugacy import compounded
from .criterion import Applied, Criterion
from .mean import Mean
from .monotonicity import combination, is_monotone, sign_between
from .priors import MOST_ATOMS, Nuisance
from .updating import Updating

MOST_AVERAGED, MOST_MEDIANS = 3, 8
"""Continuous nuisances that the mean integrates numerically, and that the median does."""


class Recipe:
    """
    Attributes
    ----------
    typical : dict
        A value of each nuisance. With ``plug_in``, the model at these is the criterion.
    """

    def __init__(
        self,
        model: Model,
        nuisances: list[Nuisance],
        shared: bool,
        criterion: str,
        convention: str,
        scan: int,
    ) -> None:
        self.nuisances, self.criterion, self.joint = nuisances, criterion, shared and criterion == "mean"
        self._structure, self._convention, self._scan = model.structure, convention, scan
        self._criterion = cache(self._make_criterion)
        self.moving, self.smooth = outline(
            model.structure, model.structure.standard(), [n.symbol for n in nuisances]
        )
        self.bare = [nuisance.name for nuisance in nuisances if nuisance.distribution is None]
        if self.bare and criterion == "mean":
            raise ModelError(
                f"The mean criterion needs the whole prior of {self.bare[0]}, not its median alone. "
                f'Give a distribution, choose criterion="median", or fix it with .at({self.bare[0]}=...).'
            )
        found = self._plug_in(model) if criterion == "median" else None
        self.plug_in = found is not None
        self.typical = found or {nuisance.name: nuisance.median for nuisance in nuisances}
        if self.bare and not self.plug_in:
            raise ModelError(
                f"The median of {self.bare[0]} alone is not enough. It is so only for one nuisance in which "
                f"the cdf is monotone, and that cannot be shown for {model}. Give the whole prior."
            )
        self.remaining = [] if self.plug_in else self._reduced(model.structure.standard())[2]
        """The nuisances that have no closed form."""
        self._check_size(nuisances if self.joint else self.remaining)

    def _check_size(self, nuisances: list[Nuisance]) -> None:
        atoms = [len(n.variate.values) for n in nuisances if isinstance(n.variate, Atoms)]
        smooth, most = (
            len(nuisances) - len(atoms),
            MOST_AVERAGED if self.criterion == "mean" else MOST_MEDIANS,
        )
        if smooth > most:
            raise ModelError(
                f"The {self.criterion} criterion integrates at most {most} continuous nuisances, and here "
                f"there are {smooth}. Merge some into one, or leave them free and use th.posterior."
            )
        if np.prod(atoms, dtype=float) > MOST_ATOMS / 25**smooth and atoms:
            raise ModelError(
                "The discrete priors have too many values between them. Thin them, or fit families."
            )

    def _plug_in(self, model: Model) -> dict[str, float] | None:
        structure, nuisances = model.structure, self.nuisances
        signs = {
            structure.symbols[name]: sign_between(*model.range_of(name)) for name in structure.parameters
        }
        signs |= {nuisance.symbol: sign_between(*nuisance.ends) for nuisance in nuisances}
        if len(nuisances) == 1:
            (only,) = nuisances
            if not only.has_one_median and not isinstance(only.variate, Atoms):
                raise ModelError(
                    f"The prior of {only.name} has a gap at its middle, and so no single median. "
                    "Give it as th.Discrete([...]), for which median= chooses."
                )
            monotone = only.has_one_median and is_monotone(model, only.symbol, signs, {})
            return {only.name: only.median} if monotone else None
        latent = [nuisance.symbol for nuisance in nuisances]
        holders = {e for e in structure.expressions.values() if symbols_in(e) & set(latent)}
        if (
            self.bare
            or len(holders) > 1
            or any(isinstance(n.variate, Atoms) for n in nuisances)
            or len(latent) > 3
        ):
            return None
        if (found := combination(holders.pop(), latent)) is None:
            return None
        function, part, replacement = found
        if not is_monotone(model, symbol("combined"), signs, {part: replacement}):
            return None
        return _median_point(function, nuisances)

    def _reduced(self, p: Arguments) -> tuple[Structure, Arguments, list[Nuisance]]:
        if self.criterion == "mean":
            return compounded(self._structure, p, self.nuisances)
        return self._structure, p, self.nuisances

    def _make_criterion(self, structure: Structure, generic: Any, names: tuple[str, ...]) -> Criterion:
        conditional = Conditional(
            structure, generic[0], generic[1], [n for n in self.nuisances if n.name in names]
        )
        if self.criterion == "mean":
            return Mean(conditional)
        from .median import Median

        return Median(conditional, self._convention, self._scan)

    def functions(self, p: Arguments) -> Functions | Applied:
        """Those of the marginal model, at arguments that hold the nuisances' symbols."""
        if not symbols_in(*vars(p).values()) & {nuisance.symbol for nuisance in self.nuisances}:
            raise ModelError(
                "Jeffreys' prior needs a family's own formulas, which a marginalised model has not. Give a "
                "prior of your own."
            )
        structure, p, remaining = self._reduced(p)
        if not remaining:
            return Functions(structure, p)
        p, shift = unshifted(structure, p, remaining)
        generic, arguments = abstracted(structure, p, remaining)
        return Applied(
            self._criterion(structure, generic, tuple(n.name for n in remaining)), arguments, shift
        )

    @cached_property
    def updating(self) -> Updating | None:
        """The closed form of a shared nuisance, for exact values."""
        conjugate = self.criterion == "mean" and len(self.nuisances) == 1 and not self.remaining
        return Updating(self.nuisances[0]) if conjugate else None

    @property
    def is_gentle(self) -> bool:
        return bool(self.remaining) and self.smooth and all(n.is_family for n in self.remaining)

    @property
    def jumps(self) -> bool:
        """Whether the median's density has jumps, where the cdfs of two atoms cross."""
        return all(isinstance(nuisance.variate, Atoms) for nuisance in self.nuisances)

    @property
    def effort(self) -> float:
        """The work of one row, where that of a family is 1."""
        nuisances = self.nuisances if self.joint and len(self.nuisances) > 1 else self.remaining
        sizes = [len(n.variate.values) if isinstance(n.variate, Atoms) else 100 for n in nuisances]
        return float(min(np.prod(sizes, dtype=float), 1e6)) * (
            3 if self.criterion == "median" and sizes else 1
        )


def _median_point(function: Expr, nuisances: list[Nuisance]) -> dict[str, float] | None:
    """Values at which a function of the nuisances is at its median; None if that is not found closely."""
    from .medians import medians

    compute, variates = (
        compile_values([function], [n.symbol for n in nuisances]),
        [n.variate for n in nuisances],
    )
    with np.errstate(all="ignore"):
        middle = medians(lambda values, _: compute(*values)[0], None, variates, 1, 65, 2)
        scores = np.random.default_rng(0).standard_normal((len(variates), 64))
        quartiles = np.quantile(
            compute(*(v.at(w) for v, w in zip(variates, scores, strict=True)))[0], [0.25, 0.75]
        )
    if not middle.error[0] < 1e-5 * np.ptp(quartiles):
        return None
    return {
        nuisance.name: float(value) for nuisance, value in zip(nuisances, middle.point[:, 0], strict=True)
    }
