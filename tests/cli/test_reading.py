import io
import re
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from thetahat import DataError
from thetahat.cli import delimited
from thetahat.cli.columns import Columns
from thetahat.cli.reading import read_table
from thetahat.cli.settings import Settings

CLEAN = "site,level\nZürich,1.5\n007,-2.25\n7,3\n"
VALUES = [1.5, -2.25, 3]


@pytest.fixture(params=["quick", "careful"], autouse=True)
def splitter(request, monkeypatch):
    """Both ways of splitting must read every file alike."""
    if request.param == "careful":
        monkeypatch.setattr(delimited, "split_quickly", lambda *_: None)


@pytest.fixture
def read(save):
    def read(content, name=None, role="numbers", **options):
        cells = read_table(save(content), settings := Settings(named=[name] if name else [], **options))
        name = name or cells.names[-1]
        columns = Columns(cells, settings, **{role: [name]})
        return columns[name]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("ü", "u\u0308"),
        "Station,Port Pirie\nUnit,m\n" + CLEAN,
        *(CLEAN.encode(encoding) for encoding in ["utf-8-sig", "utf-16", "cp1252"]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", "\n\n", "\n \n", ",\n", "\n,\n"]),
        *(CLEAN.replace(",", delimiter) for delimiter in ["\t", ";", "|", " ", "   ", " , "]),
        *(CLEAN.replace(",", delimiter).replace(".", ",") for delimiter in ";\t "),
        *(above + CLEAN for above in ["\n\n", "Sea levels\n\n", "Sea levels,\n,\n", "# a, b, c\n# 1\n"]),
        "Sea levels\nBy site\nIn metres\nChecked\nFinal\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "sep=:\r\n" + CLEAN.replace(",", ":"),
        CLEAN.replace("site,level", " SITE , Level "),
        CLEAN.replace("-", "\u2212").encode("utf-8-sig"),
        "site,level\nZürich,1.5,\n007,-2.25,\n7,3,\n",
        "site,level,\nZürich,1.5\n007,-2.25\n7,3\n",
        '"site","level"\n"Zürich","1,5"\n"007","-2,25"\n"7","3"\n',
        '"site", "level"\n"Zürich", "1.5"\n"007", "-2.25"\n"7", "3"\n',
        ",site,level\n0,Zürich,1.5\n1,007,-2.25\n2,7,3\n",
        "#,site,level\n0,Zürich,1.5\n1,007,-2.25\n2,7,3\n",
        'site,pipe,level\nZürich,5" wide,1.5\n007,,-2.25\n7,6",3\n',
        "site,note,note,level\nZürich,a;b,,1.5\n007,c;d,,-2.25\n7,e;f,,3\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert_array_equal(read(content, "level"), VALUES)
    assert read(content, "site", "keys").to_list() == ["Zürich", "007", "7"]


@pytest.mark.parametrize(
    "content",
    [
        "1.5\n-2.25\n3\n",
        "1.5\n\u22122.25\n3\n",
        "1.5,\n-2.25,\n3,\n",
        "\n1.5\n\n-2.25\n  \n3\n\n",
        "1.5 -2.25 3",
        "1.5, -2.25, 3\n",
        "1,5; -2,25; 3\n",
        "Sea level\n1.5\n-2.25\n3\n",
        "Level, m\n1.5\n-2.25\n3\n",
        "x\n1,5\n-2,25\n3\n",
        "Sea level\n\nx\n1.5\n-2.25\n3\n",
        "Sea level\n\nx\n1,5\n-2,25\n3,0\n",
        "a,1.5\nb,-2.25\nc,3\n",
        "1980-01-03,15e-1\n1980-01-04,-2.25\n1980-01-05,+3.\n",
        "year,10m_wind\n1,1.5\n2,-2.25\n3,3\n",
    ],
)
def test_lists_and_files_without_a_header_lose_nothing(read, content):
    assert_array_equal(read(content), VALUES)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,x\n1,\n2,NA\n3, \n4,inf\n", [nan, nan, nan, inf]),
        ('x\n1\n""\n2\n', [1, nan, 2]),
        ("NA\n1\n", [nan, 1]),
        ("1,\n2.5,3\n", [nan, 3]),
        ("x\n1.234\n2.345\n", [1.234, 2.345]),
        ("a;x\n1;1,234\n2;0,125\n", [1.234, 0.125]),
        ("a;x\n1;1.234,5\n2;2.000\n", [1234.5, 2000]),
        ('a,x\n1,"1,234.5"\n2,"2,000"\n', [1234.5, 2000]),
        ("a;x\n1;1\u00a0234,5\n2;2'000\n", [1234.5, 2000]),
        ("a,x\ntotal,1\nmale,2\ntotal,3\n", [1, 2, 3]),
        ("x\n" + "1\n" * 500 + "1.5\n", [1] * 500 + [1.5]),
    ],
)
def test_numbers(read, content, expected):
    assert_array_equal(read(content), expected)


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("x\n12\n1,234\n", "line 3 of column 'x' is '1,234'.*--decimal", {"decimal": "point"}, [12, 1234]),
        ("x\n12\n1,234\n", "1.234 or 1234", {"decimal": "comma"}, [12, 1.234]),
        ("a;x\n1;1.234\n", "line 2.*--decimal", {"decimal": "comma"}, [1234]),
        ("a\tx\n0,5\t1.234\n", "line 2.*--decimal", {"decimal": "point"}, [1.234]),
        ("a;x\n1;1,5\n2;2.345\n", "line 3.*--decimal", {"decimal": "comma"}, [1.5, 2345]),
        ("1,5\n2,25\n", "--decimal comma", {"decimal": "comma"}, [1.5, 2.25]),
        ("1,5\n2,25\n", "--delimiter comma", {"delimiter": "comma"}, [5, 25]),
        ("id,2020\n1,5\n", "Line 1.*--header", {"header": True}, [5]),
        ("bad,2\n1,5\n", "Line 1.*--no-header", {"header": False}, [2, 5]),
        ("Title\nx\n1\n", "line 2.*--skip", {"skip": 1}, [1]),
    ],
)
def test_a_flag_settles_what_is_ambiguous(read, content, message, options, expected):
    with pytest.raises(DataError, match=message):
        read(content)
    assert_array_equal(read(content, **options), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no data"),
        ("x\n\n", "no data below line 1"),
        (b"\x89PNG\x00\x00", "not text"),
        ("x\n1\n\n<0.5\n", "line 4 of column 'x' is '<0.5'.*--x"),
        ("x\n1\n120+\n", "line 3.*censored"),
        ("ND\n1\n2\n", "line 1.*'ND'.*censored"),
        ("<0.5\n1\n2\n", "line 1.*censored"),
        ("#DIV/0!\n1\n2\n", "line 1.*spreadsheet's error"),
        ("a;x\n1;1.5\n2;2.5\n3;3,5\n", "line 4.*decimal mark is '.'"),
        ("a;x\n1;1 5\n", "line 2.*not a number"),
        ('a,x\n"two\nlines",1\n\nb,oops\n', "line 5.*'oops'"),
        ('a,x\n"two\nlines",1\nb,oops', "line 4.*'oops'"),
        ("x\n1\n\x1b[2J\n", re.escape(r"'\x1b[2J'")),
        ("a,x\n1,2\n3,4\nTotal,6\n", "Line 4 is labelled 'Total'"),
        ("a,x\n1,2\n3\n4,5\n", "Line 3 has 1 cell, but line 1 has 2"),
        ('a,x\n"1,1",2\n3\n,\n4,\n', "Line 3 has 1 cell"),
        ("a,x\n" + "1,2\n" * 200 + "3,4,5\n", "Line 202 has 3 cells"),
        ("a,x\n1,2,\n3,4,5\n", "Line 3 has 3 cells"),
        ("a,x\n1,2,5\n3,4,5\n", "Line 2 has 3 cells"),
        ("a,x\n" + "1,2\n" * 200 + '"3,4\n5,6\n', "Line 202.*quotation mark"),
        ("x,x\n1,2\n", "Columns 1 and 2 .* both named 'x'"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_refusal_names_the_cause_and_the_line(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("late", ["7", "", "text", '"two\nlines"'])
def test_columns_that_are_not_used_change_nothing(read, late):
    content = "a,x,b\n" + "1,0.1,2\n" * 200 + f",,\n{late},0.2,3\n1,,2\n"
    assert_array_equal(read(content, "x"), [0.1] * 200 + [0.2, nan])
    with pytest.raises(DataError, match=f"Line {205 + late.count(chr(10))} has 2 cells"):
        read(content + "1,2\n", "x")


def test_flags(read):
    flags = read("c\n1\n0\nTRUE\nfalse\n Yes \nno\n", role="flags")
    assert flags.dtype == bool
    assert flags.tolist() == [True, False] * 3
    assert_array_equal(read("a,c\n1,yes\n2,\n", role="flags"), [1, nan])
    with pytest.raises(DataError, match=r"line 3.*not a flag"):
        read("c\n1\n2\n", role="flags")


def test_keys_stay_text(read):
    assert read('g,x\nNA,1\n,2\n"a\nb",3\n', "g", "keys").to_list() == ["NA", None, "a b"]


def test_every_column_is_listed_and_only_those_fetched_are_converted(save):
    columns = Columns(read_table(save("Year,note,x\n1,text,2\n"), Settings()), Settings(), numbers=["year"])
    assert list(columns) == ["year", "note", "x"]
    assert "note" in columns
    assert columns.get("other") is None
    assert columns["x"].dtype == np.float64


def test_names(read, save):
    assert read("x,X\n1,2\n", "X") == [2]
    with pytest.raises(DataError, match="Did you mean 'level'"):
        read(CLEAN, "levl")
    with pytest.raises(DataError, match="both name the groups and hold values"):
        Columns(read_table(save(CLEAN), Settings()), Settings(), numbers=["site"], keys=["site"])


@pytest.mark.parametrize(("name", "kind"), [("a.ODS", "workbook"), ("a.csv.gz", "compressed")])
def test_other_formats_are_refused_by_name(name, kind):
    with pytest.raises(DataError, match=f"{kind}.*Save it as CSV"):
        read_table(name, Settings())


def test_the_description_says_what_was_read_and_how(monkeypatch):
    content = "Höhe\na;x\n1;1,5\n\n2;2,5\n".encode("cp1252")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    columns = Columns(read_table("-", Settings()), Settings())
    assert_array_equal(columns["x"], [1.5, 2.5])
    assert columns.describe() == (
        "Read 2 rows from standard input (Windows-1252, semicolon-separated, header on line 2, "
        "1 line above the table skipped, 1 empty or continued line, decimal commas)."
    )
