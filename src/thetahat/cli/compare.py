"""``thetahat compare``: models ranked on a file."""

from argparse import Namespace

import numpy as np

import thetahat as th
from thetahat.cli.output import printed
from thetahat.cli.sample import read_sample
from thetahat.estimation.comparing import named_models
from thetahat.estimation.inputs import covariates_of


def run(options: Namespace) -> str:
    models = options.model or None
    columns, sample = read_sample(options, covariates_of(named_models(models).values()))
    result = th.compare(models, sample.pop("x"), data=columns, **sample, criterion=options.criterion)
    if not np.any(result.best_name != ""):
        raise th.Error("No group has an answer.")
    return printed(result, columns, options)
