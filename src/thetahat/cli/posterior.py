"""``thetahat posterior``: the posterior of a model, given a file."""

from argparse import Namespace
from typing import Any

import thetahat as th
from thetahat.cli.model import named_priors, read_model
from thetahat.cli.output import rendered
from thetahat.cli.sample import read_sample


def run(options: Namespace) -> str:
    model, prior = read_model(options), _prior(options.prior)
    columns, sample = read_sample(options, model.covariates)
    settings = {"prior": prior, "method": options.method, "tolerance": options.tolerance}
    return rendered(
        th.posterior(model, sample.pop("x"), data=columns, **sample, **settings), columns, options
    )


def _prior(texts: list[str]) -> Any:
    if (named := named_priors(texts, "--prior")) is None and len(texts) > 1:
        raise th.ModelError("Give --prior NAME=PRIOR for each parameter, or one joint --prior alone.")
    return named or next(iter(texts), None)
