"""``thetahat posterior``: the posterior of a model, given a file."""

from argparse import Namespace
from typing import Any

import thetahat as th
from thetahat.cli.model import named_priors, read_model
from thetahat.cli.output import rendered
from thetahat.cli.sample import FileSample


def run(options: Namespace) -> str:
    model, prior = read_model(options), _prior(options.prior)
    sample = FileSample(options, model.covariates)
    settings = {"prior": prior, "method": options.method, "tolerance": options.tolerance}
    result = th.posterior(model, **sample.keywords([model]), **settings, rng=options.rng)
    return rendered(result, sample.columns, options)


def _prior(texts: list[str]) -> Any:
    if (named := named_priors(texts, "--prior")) is None and len(texts) > 1:
        raise th.ModelError("Give --prior NAME=PRIOR for each parameter, or one joint --prior alone.")
    return named or next(iter(texts), None)
