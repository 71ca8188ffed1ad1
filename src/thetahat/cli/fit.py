"""``thetahat fit``: a model fitted to a file."""

import json
from argparse import Namespace

import thetahat as th
from thetahat.cli.sample import read_sample
from thetahat.models.text import as_model


def run(options: Namespace) -> str:
    """Fit the model, and return the report or the JSON."""
    model = as_model(options.model)
    start, given = _assigned(options.start, "--start"), _assigned(options.given, "--given")
    columns, sample = read_sample(options, model.covariates)
    result = th.fit(model, sample.pop("x"), data=columns, **sample, method=options.method, start=start)
    if isinstance(result, th.GroupedFit) and all(result.reasons):
        raise th.Error("No group has an answer.")
    request = {"of": options.of, "level": options.level, "method": options.interval, "side": options.side}
    if options.json:
        record = result.to_dict(**request, given=given) | {"read": columns.describe()}
        return json.dumps(record, indent=2, allow_nan=False)
    return f"{columns.describe()}\n\n{result.report(**request, given=given)}"


def _assigned(pairs: list[tuple[str, float]], flag: str) -> dict[str, float] | None:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise th.ModelError(f"{flag} sets one name twice. Run the command once for each value.")
    return values or None
