"""Priors as users give them, and their log-density in a chart's coordinates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from ..errors import ModelError, choices, quoted
from ..estimation.labels import Labels
from ..likelihood.chart import Chart
from ..models.density import log_of_product
from ..models.functions import Functions
from ..models.model import Model
from ..models.priors import (
    as_distribution,
    components_of,
    described,
    has_atoms,
    is_distribution_text,
    method_of,
    share_within,
    support_of,
)
from ..models.scipy_source import storable
from ..numerics.lanes import Lane
from ..symbolic.parser import Tree, build, parse
from ..symbolic.primitive import Expr, as_expr, symbol

_HOW = 'a distribution such as th.Gamma(mean=15, sd=5), a density as text such as "1/scale", or "flat"'


class Prior:
    """A product of factors: distributions of single parameters, densities as text, or Jeffreys' rule.

    Attributes
    ----------
    own, foreign : dict
        The parameters whose priors are thetahat's distributions, and scipy's.
    texts : dict
        Each density as text, under its parameter or, if it is joint, under None.
    domain : dict
        The bounds that the model and the distributions' supports put within the parameters' own ranges.
    """

    def __init__(self, model: Model, given: Any) -> None:
        self.model, self.jeffreys = model, False
        self.own: dict[str, Model] = {}
        self.foreign: dict[str, Any] = {}
        self.texts: dict[str | None, Tree] = {}
        self.flat: list[str] = []
        self.words: dict[str, str] = {}
        self.given = dict(given) if isinstance(given, Mapping) else given
        names = model.parameters
        if isinstance(given, Mapping):
            for name in given:
                if name not in names:
                    raise ModelError(
                        f"prior= names {quoted(name)}, which is not free. {choices(str(name), names)}"
                    )
            for name in names:
                self._add(name, given.get(name))
        elif len(names) == 1:
            self._add(names[0], given)
        elif isinstance(given, str) and "=" not in given:
            self._add(None, given)
        else:
            raise ModelError(
                f"prior= needs an entry for each of {', '.join(names)}: {_HOW}. "
                "Or give one joint density as text."
            )
        self.domain = dict(model.bounds)
        for name, (low, high) in self._supports().items():
            least, most = self.model.range_of(name)
            if not max(low, least) < min(high, most):
                raise ModelError(
                    f"The prior of {name} puts nothing between {least:g} and {most:g}, where {name} lies."
                )
            if low > least or high < most:
                self.domain[name] = max(low, least), min(high, most)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prior, (self.model, storable(self.given))

    def _add(self, name: str | None, given: Any) -> None:
        names = self.model.parameters
        subject = name or ", ".join(names)
        word = given.strip().casefold() if isinstance(given, str) else None
        if word == "flat":
            self.flat += [name] if name else names
            self.words[subject] = f"flat in {subject}"
        elif word == "jeffreys":
            if name and len(names) > 1:
                raise ModelError(
                    f'Jeffreys\' prior is joint. Give prior="jeffreys", or a density in {name} as text.'
                )
            self.jeffreys, self.words[subject] = True, "Jeffreys' prior"
        elif word is not None and not is_distribution_text(word):
            self.texts[name] = parse(given)
            build(self.texts[name], {known: symbol(known) for known in self.model.structure.names})
            self.words[subject] = f"density {given.strip()} in {subject}"
        elif name and (distribution := as_distribution(name, given)) is not None:
            if has_atoms(distribution):
                raise ModelError(
                    f"The prior of {name} is discrete, and a posterior needs a density. "
                    "marginalize() can remove a parameter that has such a prior."
                )
            plain = isinstance(distribution, Model) and not distribution.latent
            (self.own if plain else self.foreign)[name] = distribution
            self.words[name] = f"{name} ~ {described(distribution)}"
        else:
            raise ModelError(f"{subject} needs a prior: {_HOW}.")

    def _supports(self) -> dict[str, tuple[float, float]]:
        return {name: support_of(distribution) for name, distribution in (self.own | self.foreign).items()}

    @property
    def normalized(self) -> bool:
        return len(self.own) + len(self.foreign) == len(self.model.parameters)

    def shares(self) -> dict[str, float]:
        """How much of each distribution lies within its parameter's range."""
        return {
            name: share_within(d, *self.model.range_of(name)) for name, d in (self.own | self.foreign).items()
        }

    def treats_alike(self, labels: Labels) -> bool:
        """Whether it is the same however a mixture's components are labelled."""
        if not isinstance(self.given, Mapping):
            return not self.texts
        laws = self.own | self.foreign

        def kind(name: str) -> str:
            return described(laws[name]) if name in laws else self.words[name].replace(name, "")

        shares = np.array([0.1, 0.3, 0.7, 0.9])
        for name in labels.mixture.weights:
            heights = laws[name].logpdf(shares) if name in laws else shares * (name not in self.flat)
            if not np.allclose(heights, heights[::-1] if len(labels.mixture.weights) == 1 else heights[0]):
                return False
        return all(
            len({tuple(map(kind, names)) for names in members.values()}) == 1 for members in labels.sets
        )

    def log_share_of_weights(self, names: Sequence[str]) -> float:
        """Of the chance that a mixture's weights leave some for the last."""
        from scipy.stats import qmc

        laws, total = self.own | self.foreign, 0.0
        for name, uniform in zip(names, qmc.Sobol(len(names), rng=0).random_base2(17).T, strict=True):
            law = laws.get(name)
            if law is None:
                total = total + self.model.fixed.get(name, 0.0)
            else:
                shares = law.cdf(0.0) + uniform * (law.cdf(1.0) - law.cdf(0.0))
                total = total + method_of(law, "quantile", "ppf", "icdf")(shares)
        return float(np.log(np.mean(total < 1)))

    def pulls(self, values: Sequence[Lane]) -> dict[str, float]:
        """The median of each prior that is far denser there than at these values of the parameters."""
        found, named = {}, dict(zip(self.model.parameters, values, strict=True))
        for name, distribution in (self.own | self.foreign).items():
            median, (low, high) = float(distribution.median()), self.model.range_of(name)
            heights = distribution.logpdf(np.append(median, named[name]))
            if low < median < high and not (heights > heights[0] - 2).all():
                found[name] = median
        return found

    @property
    def may_undulate(self) -> bool:
        unguided = any(
            distribution.composite or not distribution.guided for distribution in self.own.values()
        )
        return bool(self.foreign) or unguided or any(map(_may_undulate, self.texts.values()))

    @property
    def mixed(self) -> bool:
        return any(map(_is_mixture, self.texts.values())) or any(
            map(components_of, (self.own | self.foreign).values())
        )

    def landmarks(self) -> list[tuple[str, float]]:
        """Where a mixture may have a spike too narrow to be seen: in a text, at 0 or one of its numbers."""
        found = {
            (name, float(part.median()))
            for name, distribution in (self.own | self.foreign).items()
            for part in components_of(distribution)
        }
        for tree in filter(_is_mixture, self.texts.values()):
            numbers = {sign * float(label) for label in ["0", *tree.labels("number")] for sign in (-1, 1)}
            names = set(tree.labels("name")) & set(self.model.parameters)
            found |= {(name, number) for name in names for number in numbers}
        return sorted(
            (name, at)
            for name, at in found
            if self.model.range_of(name)[0] < at < self.model.range_of(name)[1]
        )

    @property
    def key(self) -> Any:
        """What the symbolic part depends on."""
        return tuple((name, d.structure) for name, d in self.own.items()), tuple(self.texts.items())

    @property
    def numbers(self) -> list[Lane]:
        return [value for distribution in self.own.values() for value in distribution.fixed.values()]

    def expression(self, chart: Chart) -> tuple[Expr, list[Expr]]:
        """The parameters' log-density but for scipy's and Jeffreys' factors; the symbols of `numbers`."""
        values = dict(zip(chart.names, chart.parameters, strict=True))
        terms: list[Expr] = []
        inputs: list[Expr] = []
        for name, distribution in self.own.items():
            structure = distribution.structure
            symbols = {key: symbol(f"prior {name} {key}") for key in distribution.fixed}
            terms.append(
                Functions(structure, structure.standard(structure.fill(symbols))).log_density_inside(
                    values[name]
                )
            )
            inputs += symbols.values()
        for tree in self.texts.values():
            terms.append(log_of_product(as_expr(build(tree, chart.structure.symbols | values)), set(), True))
        return sympy.Add(*terms), inputs

    def text_density(self, chart: Chart) -> Expr:
        names = chart.structure.symbols | dict(zip(chart.names, chart.parameters, strict=True))
        return sympy.Mul(*(as_expr(build(tree, names)) for tree in self.texts.values()))

    def foreign_density(self, values: Sequence[Lane]) -> Lane:
        named = dict(zip(self.model.parameters, values, strict=False))
        return sum(distribution.logpdf(named[name]) for name, distribution in self.foreign.items())


def _may_undulate(tree: Tree) -> bool:
    return bool(tree.labels("call")) or tree.kind == "+" or any(map(_may_undulate, tree.children))


def _is_mixture(tree: Tree) -> bool:
    return (tree.kind == "+" and bool(tree.labels("call"))) or any(map(_is_mixture, tree.children))
