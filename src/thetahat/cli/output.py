"""A result as the command prints and saves it."""

import json
from argparse import Namespace
from typing import Any

from thetahat.cli.arguments import assigned
from thetahat.cli.columns import Columns
from thetahat.cli.saving import save
from thetahat.errors import Error, plural, quoted


def rendered(result: Any, columns: Columns, options: Namespace, **more: Any) -> str:
    """The report or the JSON. ``more`` holds the options that only this kind of result has."""
    if options.by and all(result.reasons):
        raise Error("No group has an answer.")
    request = {"of": options.of, "level": options.level, "given": assigned(options.given, "--given"), **more}
    return printed(result, columns, options, **request)


def printed(result: Any, columns: Columns, options: Namespace, **request: Any) -> str:
    written = []
    if options.plot:
        from thetahat.cli.drawing import draw

        written.append(draw(result, options))
    if options.output:
        save(frame := result.to_frame(**request), options.output)
        written.append(f"Wrote {plural(frame.height, 'row')} to {quoted(options.output, limit=200)}.")
    if options.json:
        return json.dumps(result.to_dict(**request) | {"read": columns.describe()}, indent=2, allow_nan=False)
    # The groups may be very many, and the file has them all.
    body = (
        [f"Note: {note}" for note in result.notes]
        if options.output and options.by
        else [result.report(**request)]
    )
    return "\n\n".join([columns.describe(), *body, *written])
