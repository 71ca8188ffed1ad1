"""A result as the command prints it."""

import json
from argparse import Namespace
from typing import Any

from thetahat.cli.arguments import assigned
from thetahat.cli.columns import Columns
from thetahat.errors import Error


def rendered(result: Any, columns: Columns, options: Namespace, **more: Any) -> str:
    """The report or the JSON. ``more`` holds the options that only this kind of result has."""
    if options.by and all(result.reasons):
        raise Error("No group has an answer.")
    request = {"of": options.of, "level": options.level, "given": assigned(options.given, "--given"), **more}
    return printed(result, columns, options, **request)


def printed(result: Any, columns: Columns, options: Namespace, **request: Any) -> str:
    if options.json:
        return json.dumps(result.to_dict(**request) | {"read": columns.describe()}, indent=2, allow_nan=False)
    return f"{columns.describe()}\n\n{result.report(**request)}"
