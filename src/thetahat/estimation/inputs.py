"""The data of a verb, in whichever form holds them best."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..data.chunks import Chunks
from ..data.keywords import Columns, DataKeywords, read_columns
from ..data.reading import sample_of
from ..data.sample import Sample
from ..errors import DataError
from ..likelihood.admission import check_names
from ..likelihood.objective import vouches_for_its_data
from ..models.model import Model
from .summaries import Summary


def covariates_of(models: Iterable[Model]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for model in models for name in model.covariates))


def read_for(models: Sequence[Model], x: Any, keywords: DataKeywords) -> Sample | Columns:
    """A sample as a result keeps it; or the columns themselves, if they are groups that Dask holds.

    There is one reading for all the models, so a row that lacks any one's covariate is dropped for all.
    """
    if isinstance(x, Summary):
        if any(value is not None for value in keywords.values()) or not models:
            raise DataError(
                "A Summary needs its model named, and no keyword for the data. Give those to summarize."
            )
        samples = [x._for(model) for model in models]
        return samples[0] if len(models) == 1 else x._sample
    read = read_columns(x, keywords, covariates_of(models))
    for model in models if read.table.names else ():
        check_names(model, read.table.names)
    if Chunks.suit(read):
        # One pass that checks nothing is faster still, and keeps nothing either.
        glimpse = len(models) == len(read.values) == 1 and not read.drop and vouches_for_its_data(models[0])
        if read.lazy or not (glimpse or any(model.latent for model in models)):
            return Chunks(read).miniature()
    if read.lazy:
        return read
    sample = sample_of(read)
    return sample.owned(reduced=sample.glimpsed and len(models) == 1 and vouches_for_its_data(models[0]))
