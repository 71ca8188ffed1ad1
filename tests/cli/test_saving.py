import csv
import json
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

DATA = "g,x\n007,1\n007,3\n7,2\n7,6\n"
POISSON = "--x", "x", "--model", "poisson"


@pytest.mark.parametrize(("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet)])
@pytest.mark.parametrize(
    ("command", "column", "expected"),
    [
        (["fit", "--of", "2*rate"], "estimate", [3, 6]),
        (["fit", "--by", "g"], "rate", [2, 4]),
        (["posterior", "--prior", "1/rate", "--by", "g"], "rate_mean", [2, 4]),
        (["compare"], "weight", [1]),
    ],
)
def test_each_command_writes_its_table(run, save, tmp_path, suffix, read, command, column, expected):
    path = tmp_path / f"out.{suffix}"
    status, output, _ = run(command[0], save(DATA), *POISSON, *command[1:], "--output", str(path))
    assert status == 0
    assert f"Wrote {len(expected)} row" in output
    assert read(path)[column].to_list() == approx(expected)
    assert {file.name for file in tmp_path.iterdir()} == {"data.csv", path.name}


def test_json_stays_alone_on_standard_output(run, save, tmp_path):
    _, output, _ = run("fit", save(DATA), *POISSON, "--json", "--output", str(tmp_path / "out.csv"))
    assert json.loads(output)["n"] == 4
    assert (tmp_path / "out.csv").exists()


def test_text_cannot_become_a_formula(run, save, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "a;=1", "-5", "a-b"]
    file = save("=g\tx\n" + "".join(f"{name}\t2\n" for name in names))
    flags = "fit", file, *POISSON, "--by", "=g", "--of", "-rate", "--output"
    run(*flags, str(tmp_path / "out.csv"))
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-a", "'@a", "a;'=1", "-5", "a-b"]
    assert header[0] == "'=g"
    assert float(rows[0][header.index("'-rate")]) == approx(-2)
    run(*flags, str(tmp_path / "out.parquet"))
    assert pl.read_parquet(tmp_path / "out.parquet")["=g"].to_list() == names


def test_the_input_is_never_overwritten(run, save, tmp_path, monkeypatch):
    file = save(DATA)
    (tmp_path / "soft.csv").symlink_to(file)
    (tmp_path / "hard.csv").hardlink_to(file)
    with open(file) as stream:
        monkeypatch.setattr("sys.stdin", stream)
        for source, name in (file, "data.csv"), (file, "soft.csv"), (file, "hard.csv"), ("-", "data.csv"):
            status, _, error = run("fit", source, *POISSON, "--output", str(tmp_path / name))
            assert status == 1
            assert "holds the data" in error
    assert Path(file).read_text() == DATA


def test_a_failed_write_leaves_the_earlier_file(run, save, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    earlier = save("earlier", "out.csv")
    status, _, error = run("fit", save(DATA), *POISSON, "--output", earlier)
    assert (status, Path(earlier).read_text()) == (1, "earlier")
    assert "No space left" in error
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "expected", "words"), [("out.xlsx", 2, ".csv or .parquet"), ("no/out.csv", 1, "does not exist")]
)
def test_a_bad_destination_is_refused_before_reading(run, tmp_path, name, expected, words):
    status, _, error = run("fit", str(tmp_path / "absent.csv"), *POISSON, "--output", str(tmp_path / name))
    assert status == expected
    assert words in error
