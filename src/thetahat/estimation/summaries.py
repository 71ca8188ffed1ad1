"""The front door of sufficient statistics."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from ..data.chunks import Chunks
from ..data.keywords import DataKeywords, read_columns
from ..data.reading import look_closely, sample_of
from ..data.sample import Sample
from ..errors import ModelError, plural
from ..likelihood.admission import check_names
from ..likelihood.summary import check_serves, merged, reduced
from ..models.model import Model
from ..models.text import ModelLike, as_model


class Summary:
    """The sufficient statistics of some data for a model. Summaries merge by +, and serve as ``x``."""

    model: Model
    _sample: Sample

    def __init__(self, model: Model, sample: Sample) -> None:
        self.__dict__.update(model=model, _sample=sample)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A summary cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        from .storage import VERSION, packed

        return restore, ({"version": VERSION, "model": self.model, "sample": packed(self._sample)},)

    @property
    def n(self) -> Any:
        """The number of observations; with groups, of each."""
        counts, groups = self._sample.counts, self._sample.groups
        assert counts is not None
        if groups is None:
            return round(counts.sum())
        return groups.shaped(np.bincount(groups.codes, counts, groups.count).round().astype(np.int64))

    def _for(self, model: Model) -> Sample:
        check_serves(self.model, model, self._sample)
        return self._sample.for_covariates(model.covariates)

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        with np.errstate(all="ignore"):
            return Summary(self.model, merged(self.model, [self._sample, other._for(self.model)]))

    def __radd__(self, other: object) -> "Summary":
        """``sum`` starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __repr__(self) -> str:
        groups = self._sample.groups
        within = "" if groups is None else f" in {plural(groups.count, 'group')}"
        return f"A summary for {self.model} of {int(np.sum(self.n)):,} values{within}"


def restore(state: dict[str, Any]) -> Summary:
    """Stored pickles name this function, so it keeps its place."""
    from .storage import unpacked

    return Summary(state["model"], unpacked(state))


def summarize(model: ModelLike, x: Any = None, **keywords: Unpack[DataKeywords]) -> Summary:
    """Reduce data to what a model's likelihood needs of them. The keywords are as for `fit`.

    Raises
    ------
    ModelError
        If the model has no sufficient statistics, as Weibull, Student's t and mixtures have none.

    Examples
    --------
    >>> import thetahat as th
    >>> both = th.summarize("poisson", [3, 5, 4]) + th.summarize("poisson", [2, 6])
    >>> both.n, round(th.fit("poisson", both).params["rate"], 9)
    (5, 4.0)
    """
    model = as_model(model)
    if model.latent:
        raise ModelError("A marginalised model has no summary. Fit the data themselves.")
    with np.errstate(all="ignore"):
        if isinstance(x, Summary):
            return Summary(model, reduced(model, x._for(model)))
        read = read_columns(x, keywords, model.covariates)
        check_names(model, read.table.names)
        if Chunks.suit(read):
            if not (parts := Chunks(read).map(partial(reduced, model))):
                raise ModelError("There are no data: no row has a value. Give at least one.")
            return Summary(model, merged(model, parts))
        if read.lazy:
            raise ModelError("summarize cannot group a Dask input. Summarise each partition, and add them.")
        look_closely(sample := sample_of(read))
        return Summary(model, reduced(model, sample))
