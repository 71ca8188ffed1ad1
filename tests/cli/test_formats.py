import datetime
import io
import zipfile
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from pytest import approx

import thetahat as th
from thetahat.cli import parquet, reading, workbook
from thetahat.cli.columns import Columns
from thetahat.cli.reading import read_table
from thetahat.cli.settings import Settings

ROWS = [["site", "x"], ["a", 1], ["a", 2], ["b", 6]]
DAY = datetime.date(2020, 1, 2)


def book(corner=(0, 0), **sheets):
    """A workbook's bytes. A tuple is a formula and its saved result."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as made:
        for name, rows in sheets.items():
            sheet = made.add_worksheet(name)
            for row, cells in enumerate(rows, corner[0]):
                for column, cell in enumerate(cells, corner[1]):
                    if isinstance(cell, tuple):
                        sheet.write_formula(row, column, cell[0], None, cell[1])
                    else:
                        sheet.write(row, column, cell)
    return stream.getvalue()


def columnar(**columns):
    pl.DataFrame(columns).write_parquet(stream := io.BytesIO())
    return stream.getvalue()


def short(value):
    return "file" if isinstance(value, bytes) else None


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (book(data=ROWS), ["--x", "x"]),
        (book((3, 2), empty=[], data=[["Levels"], [], *ROWS[:2], [" "], *ROWS[2:]]), ["--x", "X"]),
        (book(data=[["Exported", DAY], ["By", "us"], *ROWS]), ["--x", "x"]),
        (book(notes=[["Read me"]], Data=ROWS), ["--x", "x", "--sheet", "data"]),
        (book(notes=[["Read me"]], data=ROWS), ["--x", "x", "--sheet", "2"]),
        (book(data=[*ROWS, ["Total", ("=SUM(B2:B4)", 9)]]), ["--x", "x", "--totals", "drop"]),
        (book(data=[[1], [" 2,0 "], [("=2*3", 6)]]), []),
        (book(data=[[1, 2, 6]]), []),
        (
            book(data=[["x"], [1], [-999], [("=NA()", "#N/A")], [2], [6]]),
            ["--na", "-999", "--missing", "drop"],
        ),
        (columnar(x=[1, 2, 6]), []),
        (columnar(x=["1", "2,0", "6"]), []),
        (columnar(x=[Decimal("1.000"), Decimal(2), Decimal(6)]), ["--decimal", "comma"]),
        (columnar(X=[1.0, None, 2, 6], other=[[1]] * 4, day=[DAY] * 4), ["--x", "x", "--missing", "drop"]),
    ],
    ids=short,
)
def test_every_command_reads_them(answer, content, flags):
    flags = [*flags, "--model", "poisson"]
    assert answer("fit", content, *flags)["params"]["rate"] == approx(3)
    assert answer("posterior", content, *flags, "--prior", "1/rate")["quantities"][0]["mean"] == approx(3)
    assert answer("compare", content, *flags)["models"]["poisson"]["fit"]["n"] == 3


@pytest.mark.parametrize("content", [book(data=[["x"], [1], [5]]), columnar(x=[1, 5])], ids=short)
def test_standard_input(run, monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert run("fit", "-", "--model", "normal")[1].startswith("Read 2 rows from standard input (")


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_stored_numbers_keep_every_digit_whatever_the_decimal_mark(save, decimal):
    values, settings = [1.234, 0.1234567890123456, 1e-300, 123456789012345.6], Settings(decimal=decimal)
    table = read_table(save(book(data=[["x"], *([value] for value in values), ["2,25"]])), settings)
    assert Columns(table, settings)["x"].tolist() == [*values, 2.25]


def test_a_late_censored_cell(fit):
    values = [1.0, 2.0] * 600
    expected = th.fit("normal", [*values, 0.5], left_censored=[0] * 1200 + [1])
    result = fit(book(data=[["x"], *([value] for value in values), ["<0.5"]]), "normal")
    assert (result["n"], result["params"]) == (1201, approx(expected.params))


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (
            book(data=[["g", "x"], ["007", 1], [7, 2], [DAY, 3], [True, 4]]),
            ["007", "7", "2020-01-02", "TRUE"],
        ),
        (columnar(g=[2**60, 2**60 + 1], x=[1, 2]), [str(2**60), str(2**60 + 1)]),
        (columnar(g=pl.Series(["007", "7"], dtype=pl.Categorical), x=[1, 2]), ["007", "7"]),
    ],
    ids=short,
)
def test_keys(fit, content, keys):
    assert [group["group"]["g"] for group in fit(content, "poisson", "--by", "g")["groups"]] == keys


@pytest.mark.parametrize(
    "content",
    [
        book(data=[[True], [False], [False], [False]]),
        columnar(x=[True, *[False] * 3]),
        "true\n" + "false\n" * 3,
    ],
    ids=short,
)
def test_a_column_of_booleans(fit, content):
    result = fit(content, "bernoulli")
    assert result["params"]["p"] == approx(1 / 4)
    assert "true as 1" in result["read"]


def test_a_formula_without_a_result_is_remarked_on(fit):
    assert "no saved result" in fit(book(data=[[1], [("=1+1", "")], [3]]), "normal")["read"]
    assert "no saved result" not in fit(book(data=[[1], [("=1+1", 2)], [3]]), "normal")["read"]


def archive(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as made:
        made.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (book(a=ROWS, b=[], c=ROWS), [], "Name one with --sheet. Choose from 'a', 'c'."),
        (book(levels=ROWS), ["--sheet", "level"], "Did you mean 'levels'?"),
        (book(a=ROWS, b=[]), ["--sheet", "b"], "Sheet 'b' holds no data"),
        (book((4, 1), a=[["x"], [1], [DAY]]), [], "row 7 of column 'x' is '2020-01-02', which is a date"),
        (book(a=[["x"], [1], [True]]), [], "row 3 of column 'x' is 'TRUE', among numbers"),
        (book(a=[["x"], [1], [("=1/0", "#DIV/0!")]]), [], "row 3 of column 'x' is '#DIV/0!'"),
        (book(a=[*ROWS, ["Total", 9]]), ["--x", "x"], "Row 5 is labelled 'Total'"),
        (book(a=ROWS), ["--delimiter", "tab"], "--delimiter does not apply"),
        (book(a=ROWS)[:900], [], "damaged"),
        (archive("xl/workbook.xml", "<"), [], "damaged"),
        (archive("data.csv", "1"), [], "not an xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", [], "xls workbook, or has a password"),
        ("x\n1\n", ["--sheet", "a"], "--sheet does not apply"),
        (columnar(x=[1.0, None]), [], "row 2 of column 'x' is missing"),
        (columnar(x=[DAY]), [], "a date or a time"),
        (columnar(x=[datetime.timedelta(days=2)]), [], "a date or a time"),
        (columnar(x=[[1, 2]]), [], "of the type List"),
        (columnar(x=pl.Series(dtype=pl.Float64)), [], "holds no data"),
        (columnar(x=[1, 2])[:-9], [], "damaged Parquet"),
        (columnar(x=[1, 2]), ["--skip", "1"], "--skip does not apply"),
    ],
    ids=short,
)
def test_refusals(refusal, content, flags, words):
    assert words in refusal(content, *flags)


@pytest.mark.parametrize(
    ("module", "limit", "content"),
    [
        (reading, "MOST_BYTES", "1\n2\n" * 30_000),
        (workbook, "MOST_UNPACKED_BYTES", book(a=[[1]] * 5000)),
        (workbook, "MOST_UNPACKED_BYTES", book(a=[["long" * 1000]] * 50)),
        (workbook, "MOST_SHEET_CELLS", book(a=[[1], *[[]] * 1000, [*[None] * 1000, 2]])),
        (parquet, "MOST_PARQUET_CELLS", columnar(x=range(100_001))),
    ],
    ids=["text", "rows", "repeated text", "far cell", "parquet"],
)
def test_limits_of_size(refusal, monkeypatch, module, limit, content):
    monkeypatch.setattr(module, limit, 100_000)
    assert "more than 100,000" in refusal(content)


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(refusal, monkeypatch):
    monkeypatch.delattr(workbook, "_choose")
    assert "span more than 20,000,000 cells" in refusal(book(a=[[1], *[[]] * 9999, [*[None] * 9999, 2]]))


def test_a_stream_has_the_same_limit(run, monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 10)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\n" * 9)))
    assert "more than 10 bytes" in run("fit", "-", "--model", "normal")[2]


def test_a_wide_table_is_refused_but_a_long_list_is_read(refusal, fit):
    line = "1 2 " * 15_000 + "\n"
    assert "more than 20,000 columns" in refusal(line * 2)
    assert fit(line, "normal")["n"] == 30_000
