"""``thetahat posterior``: the posterior of a model, given a file."""

import re
from argparse import Namespace
from typing import Any

import thetahat as th
from thetahat.cli.arguments import assigned
from thetahat.cli.output import rendered
from thetahat.cli.sample import read_sample
from thetahat.models.text import as_model


def run(options: Namespace) -> str:
    model, prior = as_model(options.model), _prior(options.prior)
    columns, sample = read_sample(options, model.covariates)
    settings = {"prior": prior, "method": options.method, "tolerance": options.tolerance}
    return rendered(
        th.posterior(model, sample.pop("x"), data=columns, **sample, **settings), columns, options
    )


def _prior(texts: list[str]) -> Any:
    named = [re.fullmatch(r"(?:`([^`]+)`|([^()=]+?))\s*=\s*(.*)", text, re.DOTALL) for text in texts]
    if len(texts) == 1 and not named[0]:
        return texts[0]
    if not all(named):
        raise th.ModelError("Give --prior NAME=PRIOR for each parameter, or one joint --prior alone.")
    return assigned([(match[1] or match[2], match[3]) for match in named if match], "--prior")
