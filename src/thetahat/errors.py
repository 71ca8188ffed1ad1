"""The error tree. Every message gives the cause, the place if there is one, and a remedy."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from typing import Any


class Error(ValueError):
    """Base of every error that thetahat raises for a problem in its input or its answer."""


class DataError(Error):
    """The data cannot be used as given.

    Attributes
    ----------
    row : int or None
        Position of the first offending row, counting from 0.
    column : str or None
        The column or keyword that holds it.
    """

    def __init__(self, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.row = row
        self.column = column


class ModelError(Error):
    """A model, an expression or an option is not valid, or does not apply here."""


class NoMaximumError(Error):
    """The likelihood has no maximum for these data."""


class NotIdentifiedError(Error):
    """The data cannot tell some values of the parameters apart."""


class ImproperPosteriorError(Error):
    """The prior times the likelihood has no finite integral."""


class ConvergenceError(Error):
    """A numerical search ended without an answer that passes its checks."""


class FailedGroupsWarning(UserWarning):
    """Some groups have no answer, and hold NaN."""


class MissingExtraError(Error, ImportError):
    """An optional library is not installed."""


def extra(module: str, name: str, purpose: str) -> Any:
    """An optional library, which the extra of this name installs."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtraError(
            f'{purpose} needs {module}. Install it with: pip install "thetahat[{name}]"'
        ) from None


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object, limit: int = 60) -> str:
    """Quote a user's text for a message, shortened and with control characters escaped."""
    shown = str(text)
    return repr(shown if len(shown) <= limit else shown[: limit - 3] + "...")


def choices(name: str, known: Iterable[str], limit: int = 30) -> str:
    """A sentence that offers the nearest of the known names, and lists them."""
    names = list(known)
    folded = {option.casefold(): option for option in names}
    near = difflib.get_close_matches(name.casefold()[:100], folded, n=1)
    guess = f"Did you mean {quoted(folded[near[0]])}? " if near else ""
    listed = ", ".join(quoted(option) for option in names[:limit]) + (", ..." if len(names) > limit else "")
    return f"{guess}Choose from {listed}." if names else "There are none to choose from."
