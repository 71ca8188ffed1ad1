import pytest
from pytest import approx


@pytest.mark.parametrize(
    ("content", "line", "dropped"),
    [
        ("g,x\na,1\na,2\nb,6\nTotal,9\n", 5, 1),
        ("x,note\n1,a\n2,\n6,b\n9,TOTAL:\n3,Mean\n", 5, 2),
        ("id,g,x\n1,a,1\n2,a,2\n3,b,6\n4,Sum,9\n", 5, 1),
        ("g,x\n" + "a,1\na,5\n" * 9 + "Total,54\n" + "b,3\n" * 9, 20, 1),
        ("g,x\na,2\na,1\nTotal,3\nb,4\nb,5\nTotal,9\n", 4, 2),
        ("g,x\na,3\na Total,3\nb,3\nb,1\nb,5\nb Total,9\nGrand Total,12\n", 3, 3),
    ],
)
def test_a_summary_row_needs_a_decision(fit, refusal, content, line, dropped):
    error = refusal(content, "--x", "x")
    assert f"Line {line} is labelled" in error
    assert "--totals drop" in error
    without = fit(content, "normal", "--x", "x", "--totals", "drop")
    assert without["params"]["mean"] == approx(3)
    assert f"{dropped} summary row" in without["read"]
    assert fit(content, "normal", "--x", "x", "--totals", "keep")["n"] == without["n"] + dropped


@pytest.mark.parametrize(
    "content",
    [
        "id,kind,x\n1,dissolved,1\n2,dissolved,4\n3,total,2\n4,total,5\n",
        "grade,x\naverage,1\ngood,4\naverage,2\npoor,5\n",
        "note,x\nok,1\nok,4\nok,2\ntotal loss,5\n",
    ],
)
def test_a_category_is_not_a_summary(fit, content):
    assert fit(content, "normal", "--x", "x")["n"] == 4


def test_a_label_apart_from_its_figure_is_not_dropped(refusal):
    assert "Delete it and any figure" in refusal("x\n1\n2\nTotal\n3\n", "--totals", "drop")


def test_lines_keep_their_numbers_after_a_drop(refusal):
    assert "line 4 of column 'x'" in refusal("g,x\nTotal,9\na,1\nb,\n", "--x", "x", "--totals", "drop")
