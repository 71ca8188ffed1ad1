"""Users' expressions: what they mean, what is refused, and how long the worst of them take."""

import math
import time

import mpmath
import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import thetahat as th
from thetahat.symbolic.derivatives import jet
from thetahat.symbolic.parser import DEEPEST, FUNCTIONS, LONGEST, build, parse
from thetahat.symbolic.primitive import symbol
from thetahat.symbolic.source import compile_values

mp = mpmath.mp.clone()
mp.dps = 40

TRUTHS = {
    **{name: getattr(mp, name) for name in ("exp", "expm1", "log", "log1p", "log10", "sqrt", "erf", "erfc")},
    **{name: getattr(mp, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "gamma")},
    **{f"arc{name}": getattr(mp, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "tanh")},
    "abs": abs,
    "log2": lambda u: mp.log(u, 2),
    "expit": lambda u: 1 / (1 + mp.exp(-u)),
    "logit": lambda u: mp.log(u / (1 - u)),
    "lgamma": lambda u: mp.log(abs(mp.gamma(u))),
}


def evaluate(text, **values):
    """The value, the gradient, and the lower triangle of the Hessian."""
    names = {name: symbol(name) for name in values}
    variables = list(names.values())
    compute = compile_values(jet(build(parse(text), names), variables), variables)
    with np.errstate(all="ignore"):
        return np.array(compute(*map(np.float64, values.values())), float)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + b*4", 14),
        ("(a + b)*4", 20),
        ("a - b - 4", -5),
        ("a/b/4", 1 / 6),
        ("a/b*6", 4),
        ("-a**2", -4),
        ("(-a)**2", 4),
        ("a**b**2", 512),
        ("a**-b", 1 / 8),
        ("a**-1*b", 1.5),
        ("a*-b", -6),
        ("a - -+b", 5),
        ("1/2", 0.5),
        ("(-b)**3", -27),
        ("((-a)**2)**0.5", 2),
        ("1e2 + 1.E-1 + .5 + 007", 107.6),
        (" cos( pi )\n*\ta ", -2),
    ],
)
def test_precedence_and_numbers(text, value):
    assert evaluate(text, a=2, b=3)[0] == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize(
    "name", ["lambda", "beta", "gamma", "E", "I", "N", "S", "oo", "nan", "if", "θ", "_b1"]
)
def test_no_name_is_special(name):
    assert_allclose(evaluate(f"2*{name}**2", **{name: 3}), [18, 12, 4])


@pytest.mark.parametrize("name", ["sea level (m)", "pi", "2020", "a+b", "it's"])
def test_backticks_quote_any_name(name):
    assert parse(f"`{name}`/2").labels("name") == [name]
    assert evaluate(f"`{name}`/2", **{name: 3})[0] == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (text, "not arithmetic")
            for text in ("", " ", "a +", "(a", "a)", "()", "2a", "a b", "a//b", "a%b")
        ),
        *((text, "not arithmetic") for text in ("a.real", "a[0]", "'a'", "a < b", "a = 1", "a; b", "a # b")),
        *((text, "not arithmetic") for text in ("lambda: 1", "a if a else b", "1j", "0x10", "1_000", "a\0")),
        ("a^2", r"as \*\*"),
        ("1,5", "with a point"),
        ("`a", "Close the backticks"),
        ("a + $", "character 5"),
        ("print(a)", "function 'print' is unknown"),
        ("Exp(a)", "Did you mean 'exp'"),
        ("exp()", "one argument"),
        ("exp", r"Write exp\(\)"),
        ("c", "name 'c' is unknown"),
        *((text, "not a finite real") for text in ("1/0", "a/0", "a/(b - b)", "0**-1", "log(0)", "sqrt(-1)")),
        *((text, "not a finite real") for text in ("1e999", "9**9**9**9", "exp(exp(99))", "(-8)**(1/3)")),
        *((text, "not a finite real") for text in ("1e300*1e300", "a*1e300*1e300", "(1e300*a)**2")),
    ],
)
def test_refusals(text, message):
    with pytest.raises(th.ModelError, match=message):
        evaluate(text, a=2, b=3)


def nested(template, depth, text="a"):
    for _ in range(depth):
        text = template.format(text)
    return text


def longest(term, operator):
    return operator.join(map(term.format, range(1, 999)))[: LONGEST + 1].rpartition(operator)[0]


ABSURD = {
    "long": "a+" * 10**6 + "a",
    "digits": "9" * LONGEST,
    "brackets": nested("({})", DEEPEST + 1),
    "open brackets": "(" * LONGEST,
    "signs": "-" * (LONGEST - 1) + "a",
    "calls": nested("exp({})", 300),
    "tower": "a**" * 600 + "a",
    "powers of a multiple": nested("({})**32", DEEPEST, "a+a"),
    "exact exponent": "(a+a)**(((a+a)/a)**32)",
    "backticks": "`" * LONGEST,
    "spaces": " " * LONGEST,
}
WORST = {
    "sum": longest("sin({}*a*b)", "+"),
    "product": longest("(a+b/{})", "*"),
    "plain product": longest("(a+{})", "*"),
    "quotients": nested("b/(a + {})", DEEPEST),
    "calls": nested("expit(b*{})", DEEPEST),
    "logs": nested("log(2 + a*b*{})", DEEPEST),
    "tower": "**".join("ab" * (DEEPEST // 2)),
    "powers": nested("({})**32", DEEPEST),
    "powers of sums": nested("(a*b/9 + {})**3", DEEPEST),
    "roots": nested("sqrt(b + a*{})", DEEPEST),
    "horner": nested("b + a*({})", DEEPEST),
    "powers of a half": nested("({})**32", DEEPEST - 2, "a*b/(a+a)"),
}


@pytest.mark.parametrize("text", ABSURD.values(), ids=ABSURD)
def test_absurd_text_is_refused_at_once(text):
    start = time.process_time()
    with pytest.raises(th.ModelError) as caught:
        evaluate(text, a=2)
    assert time.process_time() - start < 0.5
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize("name", WORST)
def test_the_worst_allowed_text_derives_in_seconds(name):
    start = time.process_time()
    assert evaluate(WORST[name], a=0.5, b=0.7).shape == (6,)
    assert time.process_time() - start < 5


def test_a_long_product():
    terms = 0.5 + np.arange(1, 41)
    value, slope = terms.prod(), (1 / terms).sum()
    truth = [value, value * slope, value * (slope**2 - (terms**-2).sum())]
    assert_allclose(evaluate("*".join(f"(a + {k})" for k in range(1, 41)), a=0.5), truth, rtol=1e-13)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_and_its_derivatives(name):
    for a in (0.3, 0.9) if name in ("log", "log2", "log10", "sqrt", "logit") else (0.3, 0.9, -0.6):
        truth = [float(mp.diff(TRUTHS[name], a, order)) for order in range(3)]
        assert_allclose(evaluate(f"{name}(a)", a=a), truth, rtol=1e-12, atol=1e-20)
        assert evaluate(f"{name}({a})")[0] == pytest.approx(truth[0], rel=1e-13)


@pytest.mark.parametrize(
    ("text", "a", "truth"),
    [
        ("log(exp(a))", 1000, [1000, 1, 0]),
        ("log(expit(a))", -1000, [-1000, 1, 0]),
        ("log1p(-expit(a))", 1000, [-1000, -1, 0]),
        ("expit(a)", -1000, [0, 0, 0]),
        ("tanh(a)", 1000, [1, 0, 0]),
        ("0**a", 2, [0, 0, 0]),
        ("a**2", 0, [0, 0, 2]),
        ("log(a)", -1, [math.nan, -1, -1]),
    ],
)
def test_extreme_arguments(text, a, truth):
    assert_allclose(evaluate(text, a=a), truth)


# A random expression is its text and the same thing as a function in mpmath.


def moderate(function):
    """Keep every step real and well conditioned, so that rounding cannot explain a difference."""

    def checked(*arguments):
        try:
            value = function(*arguments)
        except (ZeroDivisionError, ValueError):
            value = None
        assume(isinstance(value, mp.mpf) and 0.02 < abs(value) < 20)
        return value

    return checked


def call(name, inside):
    return f"{name}({inside[0]})", moderate(lambda a, b: TRUTHS[name](inside[1](a, b)))


OPERATORS = {"+": mp.fadd, "-": mp.fsub, "*": mp.fmul, "/": mp.fdiv, "**": mp.power}


def combine(mark, left, right):
    text = f"({left[0]}){mark}({right[0]})"
    return text, moderate(lambda a, b: OPERATORS[mark](left[1](a, b), right[1](a, b)))


NAMES = [("a", lambda a, b: a), ("b", lambda a, b: b), ("-a", lambda a, b: -a), ("a*b", lambda a, b: a * b)]
NUMBERS = [(str(n), lambda a, b, n=n: mp.mpf(n)) for n in (2, 0.5, -1.5, 3, 0.3)]
EXPRESSIONS = st.recursive(
    st.sampled_from(NAMES + NUMBERS),
    lambda inner: (
        st.builds(call, st.sampled_from(sorted(TRUTHS)), inner)
        | st.builds(combine, st.sampled_from(sorted(OPERATORS)), inner, inner)
    ),
    max_leaves=6,
)


@settings(
    max_examples=200, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(EXPRESSIONS, st.sampled_from([0.37, -0.61, 1.43]), st.sampled_from([0.83, -1.27, 2.19]))
def test_random_expressions(expression, a, b):
    text, function = expression
    orders = (0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
    truth = np.array([mp.diff(function, (mp.mpf(a), mp.mpf(b)), order) for order in orders], float)
    assert_allclose(evaluate(text, a=a, b=b), truth, rtol=1e-8, atol=1e-8 * np.abs(truth).max(), err_msg=text)
