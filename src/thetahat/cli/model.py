"""Turns the flags that describe a model, and priors, into the library's objects."""

import re
from argparse import Namespace
from typing import Any

import thetahat as th
from thetahat.cli.arguments import assigned
from thetahat.estimation.comparing import named_models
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


def read_models(texts: list[str]) -> dict[str, th.Model]:
    """Each text is MODEL or NAME=MODEL."""
    pairs = [_named(text) or (text, text) for text in texts]
    if len(named := dict(pairs)) < len(pairs):
        raise th.ModelError("Two of the models have the same name. Give each --model once.")
    return named_models(named or None)


def named_priors(texts: list[str], flag: str) -> dict[str, str] | None:
    """None unless each text is NAME=PRIOR."""
    named = list(map(_named, texts))
    return assigned([pair for pair in named if pair], flag) if all(named) else None


def _named(text: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"(?:`([^`]+)`|([^()=]+?))\s*=\s*(.*)", text, re.DOTALL)
    return (match[1] or match[2], match[3]) if match else None


def _number_or_text(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text
