"""Models from their text, such as "gev" or "Weibull(shape=2)". The text is parsed, never evaluated."""

import ast
import inspect
import math
import re
import warnings
from functools import lru_cache
from typing import Any

from ..errors import ModelError, choices, quoted
from .density import Density
from .discrete import Discrete
from .families import FAMILIES
from .from_scipy import FromScipy
from .mixture import Mixture
from .model import Model
from .truncated import Truncated
from .zero_inflated import ZeroInflated

LONGEST = 10_000

# The parameter lambda is ordinary here, though Python keeps the word. Quoted text is passed over.
_LAMBDA = re.compile(r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")|(?<=[(,\s])lambda(?=\s*=)""")

ModelLike = Model | type[Model] | str


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


_WRAPPERS = (Truncated, ZeroInflated, Mixture)
_KINDS: dict[str, Any] = {
    _folded(kind.__name__): kind for kind in (*FAMILIES, Density, Discrete, FromScipy, *_WRAPPERS)
}
_KINDS["t"] = _KINDS["studentt"]


def as_model(model: ModelLike) -> Model:
    model = read_text(model) if isinstance(model, str) else model
    if isinstance(model, Discrete):
        raise ModelError("Discrete is a prior for marginalize(), and no model. Choose a family.")
    if isinstance(model, Model):
        return model
    if isinstance(model, type) and issubclass(model, Model):
        if model is Model:
            raise ModelError("Model is the base of every family. Choose one, such as th.Weibull().")
        return model()
    raise ModelError(
        f'The model comes first, as th.Weibull() or "weibull", but this is a {type(model).__name__}.'
    )


@lru_cache(maxsize=256)
def read_text(text: str) -> Any:
    """A model, or a `Discrete`."""
    if len(text) > LONGEST:
        raise ModelError(f"The model's text has {len(text):,} characters, and the limit is {LONGEST:,}.")
    name, bracket, rest = text.strip().removeprefix("th.").partition("(")
    if _folded(name) not in _KINDS:
        known = dict.fromkeys(kind.__name__ for kind in _KINDS.values())
        raise ModelError(f"There is no family {quoted(name.strip())}. {choices(name, known)}")
    kind = _KINDS[_folded(name)]
    if not bracket:
        return kind()
    try:
        with warnings.catch_warnings(action="ignore"):
            source = _LAMBDA.sub(lambda match: match[1] or "lambda_keyword_", f"family({rest}")
            call = ast.parse(source, mode="eval").body
        later: dict[str, Any] = {}
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr == "at":
            if call.args:
                raise ValueError
            later, call = _keywords(call), call.func.value
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise ValueError
        if kind in _WRAPPERS:
            _quote_models(call)
        positional, keywords = [_literal(node) for node in call.args], _keywords(call)
        inspect.signature(kind.__init__).bind(None, *positional, **keywords)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ModelError(
            f"The model {quoted(text)} cannot be read. Give each argument once, as a number or an expression "
            "in quotes: GEV(loc='a + b*year', shape=0.1, covariates=['year'])."
        ) from None
    model = kind(*positional, **keywords)
    return model.at(**later) if later else model


def _quote_models(call: ast.Call) -> None:
    """Leave the model that another wraps as text, to be read in its turn."""

    def as_text(node: ast.expr) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            return ast.List(list(map(as_text, node.elts)))
        if isinstance(node, ast.Dict):
            return ast.Dict(node.keys, list(map(as_text, node.values)))
        return node if isinstance(node, ast.Constant) else ast.Constant(ast.unparse(node))

    call.args[:1] = map(as_text, call.args[:1])
    for keyword in call.keywords:
        if keyword.arg in ("model", "components"):
            keyword.value = as_text(keyword.value)


def _keywords(call: ast.Call) -> dict[str, Any]:
    pairs: list[tuple[str, Any]] = []
    for keyword in call.keywords:
        value = _literal(keyword.value)
        pairs += [(keyword.arg.removesuffix("_keyword_"), value)] if keyword.arg else dict(value).items()
    if len(dict(pairs)) < len(pairs) or not all(isinstance(name, str) for name, _ in pairs):
        raise ValueError
    return dict(pairs)


class _Infinity(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(math.inf) if node.id == "inf" else node


def _literal(node: ast.expr) -> Any:
    return ast.literal_eval(_Infinity().visit(node))
