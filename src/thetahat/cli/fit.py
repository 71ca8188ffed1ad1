"""``thetahat fit``: a model fitted to a file."""

import json
from argparse import Namespace

import thetahat as th
from thetahat.cli.sample import read_sample
from thetahat.models.text import as_model


def run(options: Namespace) -> str:
    """Fit the model, and return the report or the JSON."""
    model = as_model(options.model)
    columns, sample = read_sample(options, model.covariates)
    request = {
        "of": options.of,
        "level": options.level,
        "method": options.interval,
        "side": options.side,
        "given": dict(options.given) or None,
    }
    with columns.naming_lines():
        x = sample.pop("x")
        result = th.fit(
            model, x, data=columns, **sample, method=options.method, start=dict(options.start) or None
        )
    if options.json:
        return json.dumps(result.to_dict(**request), indent=2, allow_nan=False)
    return f"{columns.describe()}\n\n{result.report(**request)}"
