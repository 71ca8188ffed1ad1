"""``thetahat compare``: models ranked on a file."""

from argparse import Namespace

import numpy as np

import thetahat as th
from thetahat.cli.model import read_models
from thetahat.cli.output import printed
from thetahat.cli.sample import FileSample
from thetahat.estimation.comparing import named_models
from thetahat.estimation.inputs import covariates_of


def run(options: Namespace) -> str:
    models = read_models(options.model)
    sample = FileSample(options, covariates_of(named_models(models or None).values()))
    keywords = sample.keywords(models.values())
    result = th.compare(models or None, **keywords, criterion=options.criterion)
    chosen = {name: fit.model for name, fit in result.fits.items()}
    if not models and sample.has_censored_cells and any(model.discrete for model in chosen.values()):
        # That these are counts, for which "<3" leaves 3 out, is known only now.
        result = th.compare(chosen, **sample.keywords(chosen.values()), criterion=options.criterion)
    if not np.any(result.best_name != ""):
        raise th.Error("No group has an answer.")
    return printed(result, sample.columns, options)
