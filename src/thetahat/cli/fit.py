"""``thetahat fit``: a model fitted to a file."""

from argparse import Namespace

import thetahat as th
from thetahat.cli.arguments import assigned
from thetahat.cli.output import rendered
from thetahat.cli.sample import read_sample
from thetahat.models.text import as_model


def run(options: Namespace) -> str:
    model, start = as_model(options.model), assigned(options.start, "--start")
    columns, sample = read_sample(options, model.covariates)
    result = th.fit(model, sample.pop("x"), data=columns, **sample, method=options.method, start=start)
    return rendered(result, columns, options, method=options.interval, side=options.side)
