"""Draws the picture that --plot asks for."""

from argparse import Namespace
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from thetahat import plot
from thetahat.cli.arguments import assigned
from thetahat.cli.saving import replacing
from thetahat.errors import Error, quoted

MOST_PANELS = 24
_ACROSS, _PANEL = 3, (4.6, 3.4)


def _pictures(result: Any, options: Namespace) -> list[Any]:
    """What is drawn for one sample. Each takes ``group=`` and ``ax=``."""
    if options.command == "compare":
        return [partial(plot.compare, result)]
    given, quantities = assigned(options.given, "--given"), options.of or result.model.parameters
    name = (getattr(options, "picture", None) or options.command).replace("-", "_")
    picture = partial(getattr(plot, name), result, given=given)
    if name == "fit":
        return [picture]
    picture = partial(picture, level=options.level)
    if name == "posterior" and not (options.of or options.by):
        return [picture]
    if name in ("posterior", "profile"):
        return [partial(picture, of) for of in quantities]
    return [partial(picture, method=options.interval)]


def draw(result: Any, options: Namespace) -> str:
    """Write the file, and say what it shows."""
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    pictures, shown = _pictures(result, options), ""
    across = len(pictures) if options.by and len(pictures) > 1 else _ACROSS
    if options.by:
        answered = result.best_name != "" if options.command == "compare" else result.reasons == ""
        keys = result.groups[answered][: max(MOST_PANELS // len(pictures), 1)]
        pictures = [partial(picture, group=key) for key in keys for picture in pictures]
        if len(keys) < len(answered):
            shown = f", for the first {len(keys)} groups with an answer of the {len(answered):,}"
    try:
        if len(pictures) == 1:
            figure = np.ravel(pictures[0]())[0].figure
        else:
            across = min(across, len(pictures))
            down = ceil(len(pictures) / across)
            figure = pyplot.figure(figsize=(_PANEL[0] * across, _PANEL[1] * down), layout="constrained")
            for number, picture in enumerate(pictures, 1):
                picture(ax=figure.add_subplot(down, across, number))
        with replacing(options.plot, "--plot") as stream:
            figure.savefig(stream, format=options.plot.rpartition(".")[2].lower(), dpi=150)
    except Error as error:
        raise type(error)(f"--plot cannot be drawn. {error}") from None
    finally:
        pyplot.close("all")
    return f"Drew {quoted(options.plot, limit=200)}{shown}."
