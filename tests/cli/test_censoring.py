from math import inf

import pytest
from pytest import approx

import thetahat as th

LOW, HIGH = [-inf, 1.5, 2, 3.25, 4, 6], [0.5, 1.5, 2, 3.25, inf, inf]
CELLS = "x\n<0.5\n1.5\n2\n3.25\n>4\n6+\n"


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CELLS, []),
        (CELLS.removeprefix("x\n"), []),
        (CELLS.replace(".", ","), []),
        (CELLS.replace("<", " ≤ ").replace(">", ">= ").replace("+", " +"), []),
        ("<0.5 1.5 2 3.25 ≥4 6+", []),
        (CELLS.replace("<0.5", "ND"), ["--detection-limit", "0.5"]),
        (CELLS.replace("x\n<0.5", "<LOD"), ["--detection-limit", "0.5"]),
        ("x;dl\nn.d.;0,5\n1,5;\n2;1\n3,25;\n>4;\n6+;\n", ["--detection-limit", "dl"]),
        ("x,on\n<0.5,0\n1.5,0\n2,0\n3.25,0\n4,1\n6+,\n", ["--right-censored", "on"]),
    ],
)
def test_cells_are_censored_values(fit, content, flags):
    result = fit(content, "weibull", *flags)
    assert result["params"] == approx(th.fit("weibull", low=LOW, high=HIGH).params)
    assert "1 left-censored cell" in result["read"]


def test_a_negative_limit(fit):
    expected = th.fit("normal", [-2, 0, 1, 3], left_censored=[1, 0, 0, 0])
    assert fit("x\n<\u22122\n0\n1\n3\n", "normal")["params"] == approx(expected.params)


def test_a_posterior(answer):
    result = answer("posterior", "x\n1\n2\n5+\n", "--model", "exponential", "--prior", "flat")
    assert result["quantities"][0]["mean"] == approx(3 / 8, rel=1e-4)


def test_a_strict_sign_leaves_its_count_out(fit, answer):
    content = "x\n<2\n<=2\n3\n4\n2\n>5\n5+\n"
    expected = th.fit("poisson", low=[0, 0, 3, 4, 2, 6, 5], high=[1, 2, 3, 4, 2, inf, inf])
    assert fit(content, "poisson")["params"] == approx(expected.params)
    for flags in [], ["--model", "poisson"]:
        assert answer("compare", content, *flags)["models"]["poisson"]["loglik"] == approx(expected.loglik)


def test_above_zero_is_not_zero(fit):
    result = fit("x\n0\n>0\n1\n2\n", "ZeroInflated(Exponential())")
    assert result["params"] == approx({"p_zero": 1 / 4, "rate": 2 / 3}, rel=1e-5)


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("x\n1\n\nND\n", [], ["line 4 of column 'x' is 'ND'", "--detection-limit", "--na"]),
        ("x,dl\n1,1\nBDL,\n", ["--detection-limit", "dl"], ["line 3", "Fill in its detection limit"]),
        ("x,c\n1,0\n>2,0\n", ["--right-censored", "c"], ["line 3", "says that it is exact"]),
        ("x,c\n1,0\n>2,1\n", ["--left-censored", "c"], ["line 3", "one side at most"]),
        ("a,b\n1,2\n3+,\n", ["--low", "a", "--high", "b"], ["line 3", "open end empty"]),
        ("x\n1\n<1,234\n", [], ["line 3", "'<1,234'", "--decimal"]),
        ("x\n1\n<5+\n", [], ["line 3", "'<5+'", "not a number"]),
        ("x\n1\n<\n", [], ["line 3", "not a number"]),
    ],
)
def test_refusals(refusal, content, flags, words):
    error = refusal(content, *flags)
    assert [word for word in words if word not in error] == []


@pytest.mark.parametrize("code", ["ND", "-", "-999", "#DIV/0!"])
def test_a_code_for_missing_values(fit, refusal, code):
    content = f"x\n1\n{code}\n3\n"
    assert "--missing drop" in refusal(content, "--na", code)
    assert fit(content, "normal", "--na", code, "--missing", "drop")["params"]["mean"] == approx(2)
