"""``thetahat fit``: a model fitted to a file."""

from argparse import Namespace

import thetahat as th
from thetahat.cli.arguments import assigned
from thetahat.cli.model import read_model
from thetahat.cli.output import rendered
from thetahat.cli.sample import FileSample


def run(options: Namespace) -> str:
    model, start = read_model(options), assigned(options.start, "--start")
    sample = FileSample(options, model.covariates)
    result = th.fit(model, **sample.keywords([model]), method=options.method, start=start)
    simulation = {"rng": options.rng, "replicates": options.replicates, "kind": options.kind}
    return rendered(result, sample.columns, options, method=options.interval, side=options.side, **simulation)
