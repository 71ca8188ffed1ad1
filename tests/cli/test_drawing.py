import re
import subprocess
import sys

import numpy as np
import pytest

import thetahat as th

VALUES = th.Gumbel(loc=30, scale=8).sample(40, rng=1)
ONE = "x\n" + "\n".join(map(str, VALUES))
SITES = "site,x\n" + "\n".join(f"{'$a_$' if i % 2 else 'west'},{v}" for i, v in enumerate(VALUES))
FIT, POSTERIOR = ("fit", "--model", "gumbel"), ("posterior", "--model", "gumbel", "--prior", "1/scale")
COMPARE = "compare", "--model", "gumbel", "--model", "normal"


@pytest.fixture
def drawn(run, save, tmp_path):
    """The number of panels, the picture's text, and what is printed."""

    def drawn(content, command, *flags):
        path = tmp_path / "picture.svg"
        status, output, error = run(command, save(content), *flags, "--plot", str(path))
        assert status == 0, error
        return len(re.findall(r'id="axes_\d+"', text := path.read_text())), text, output

    return drawn


@pytest.mark.parametrize(
    ("words", "alone", "grouped"),
    [
        (FIT, 4, 2),
        ((*FIT, "--picture", "probability"), 1, 2),
        ((*FIT, "--picture", "return-levels", "--interval", "wald"), 1, 2),
        ((*FIT, "--picture", "profile"), 2, 4),
        (POSTERIOR, 4, 4),
        ((*POSTERIOR, "--of", "quantile(0.9)"), 1, 2),
        (COMPARE, 1, 2),
    ],
)
def test_each_picture_for_one_sample_and_for_groups(drawn, words, alone, grouped):
    assert drawn(ONE, *words)[0] == alone
    panels, text, output = drawn(SITES, *words, "--by", "site")
    assert panels == grouped
    assert "site = west" in text
    assert "site = $a_$" in text
    assert output.endswith("picture.svg'.\n")


def test_groups_that_are_left_out_are_counted(drawn, monkeypatch):
    monkeypatch.setattr("thetahat.cli.drawing.MOST_PANELS", 2)
    rows = "k,x\nlone,1\n" + "\n".join(f"g{i % 3},{v}" for i, v in enumerate(VALUES))
    panels, text, output = drawn(rows, *FIT, "--by", "k")
    assert panels == 2
    assert "k = lone" not in text
    assert "the first 2 groups with an answer of the 4" in output


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_ending_names_the_format_and_json_stays_strict(fit, tmp_path, name, start):
    found = fit(ONE, "normal", "--plot", str(tmp_path / name), "--threads", "1")
    th.set_threads(None)
    assert np.isclose(found["params"]["mean"], VALUES.mean())
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_picture_that_is_refused_leaves_the_earlier_file(refusal, tmp_path):
    (path := tmp_path / "a.png").write_text("earlier")
    message = refusal(ONE, "--method", "moments", "--picture", "profile", "--plot", str(path))
    assert "--plot cannot be drawn" in message
    assert path.read_text() == "earlier"


def test_what_is_refused_before_any_work(refusal, tmp_path):
    assert "folder of --plot" in refusal(ONE, "--plot", str(tmp_path / "none" / "a.png"))
    assert "--plot fit.png" in refusal(ONE, "--picture", "profile")
    assert "from 1 to 256" in refusal(ONE, "--threads", "0")


def test_without_matplotlib_the_extra_is_named(save, tmp_path):
    code = (
        "import sys; sys.modules['matplotlib'] = None; from thetahat.cli.main import main; sys.exit(main())"
    )
    words = [sys.executable, "-c", code, "fit", save(ONE), "--model", "normal", "--plot", tmp_path / "a.png"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert 'pip install "thetahat[plot]"' in done.stderr
