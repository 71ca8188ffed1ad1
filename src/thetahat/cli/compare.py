"""``thetahat compare``: models ranked on a file."""

import json
from argparse import Namespace

import numpy as np

import thetahat as th
from thetahat.cli.sample import read_sample
from thetahat.estimation.comparing import covariates_of, named_models


def run(options: Namespace) -> str:
    models = options.model or None
    columns, sample = read_sample(options, covariates_of(named_models(models)))
    result = th.compare(models, sample.pop("x"), data=columns, **sample, criterion=options.criterion)
    if not np.any(result.best_name != ""):
        raise th.Error("No group has an answer.")
    if options.json:
        return json.dumps(result.to_dict() | {"read": columns.describe()}, indent=2, allow_nan=False)
    return f"{columns.describe()}\n\n{result.report()}"
