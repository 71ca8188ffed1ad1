"""Turns the flags that describe a model, and priors, into the library's objects."""

import re
from argparse import Namespace
from typing import Any

import thetahat as th
from thetahat.cli.arguments import assigned
from thetahat.models.text import as_model


def read_model(options: Namespace) -> th.Model:
    model = as_model(options.model)
    chosen = {key: getattr(options, key) for key in ("shared", "criterion", "median", "scan")}
    chosen = {key: value for key, value in chosen.items() if value is not None}
    if not options.nuisance:
        if chosen:
            flag = "redrawn" if options.shared is False else next(iter(chosen))
            raise th.ModelError(
                f"--{flag} describes a nuisance parameter. Name one with --nuisance NAME=PRIOR."
            )
        return model
    if (priors := named_priors(options.nuisance, "--nuisance")) is None:
        raise th.ModelError('Give --nuisance NAME=PRIOR, as in --nuisance "nu=Normal(mean=0, sd=1)".')
    if options.shared is None:
        raise th.ModelError(
            "Say how the nuisance arose: --shared if one draw of it served the whole sample, or --redrawn if "
            "each value had its own."
        )
    return th.marginalize(model, {name: _number_or_text(text) for name, text in priors.items()}, **chosen)


def named_priors(texts: list[str], flag: str) -> dict[str, str] | None:
    """None unless each text is NAME=PRIOR."""
    named = [re.fullmatch(r"(?:`([^`]+)`|([^()=]+?))\s*=\s*(.*)", text, re.DOTALL) for text in texts]
    return (
        assigned([(match[1] or match[2], match[3]) for match in named if match], flag) if all(named) else None
    )


def _number_or_text(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text
