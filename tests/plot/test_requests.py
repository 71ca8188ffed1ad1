"""Lettering, refusals, and what a picture leaves alone."""

import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

import thetahat as th

X = np.array([0.3, 1.1, 1.9, 2.4, 3.8, 5.2])
ODD = r"_$\bad{$"


def shown(ax):
    """Each text as it is drawn. Read as mathematics, the odd name would raise."""
    ax.figure.draw_without_rendering()
    return [text.get_text().replace(r"\$", "$").strip() for text in ax.figure.findobj(Text)]


def test_columns_groups_and_models_stay_text(ax):
    ranked = th.compare({ODD: "normal"}, ODD, data={ODD: X, "$k$": [ODD] * 6}, by="$k$")
    assert {ODD, f"$k$ = {ODD}", f"{ODD} (ΔAIC 0.0)"} <= set(shown(th.plot.compare(ranked, group=ODD, ax=ax)))


def test_parameters_stay_text():
    model = th.Exponential(rate=f"`{ODD}`")
    assert ODD in shown(th.plot.profile(th.fit(model, X)))
    assert ODD in shown(th.plot.posterior(th.posterior(model, X, prior="flat")))


@pytest.mark.parametrize("rate", [1, [1, 2]])
def test_estimators_stay_text(ax, rate):
    assert ODD in shown(
        th.plot.risk(th.risk("exponential", {ODD: "ml"}, at={"rate": rate}, n=5, reps=50), ax=ax)
    )


def test_settings_and_other_figures_are_left_alone(ax):
    before, fit = dict(matplotlib.rcParams.copy()), th.fit("normal", X)
    assert th.plot.fit(fit, ax=ax) is ax
    assert not pyplot.get_fignums()
    th.plot.probability(fit)
    assert dict(matplotlib.rcParams.copy()) == before


def shared():
    model = th.marginalize(th.Normal(mean="nu"), {"nu": th.Normal(mean=0, sd=1)}, shared=True)
    return th.fit(model, X)


def trend():
    return th.Normal(mean="a + b*z", covariates=["z"])


DATA = {"data": {"z": np.arange(6.0)}}
REFUSED = {
    "group=0": lambda: th.plot.fit(th.fit("normal", X, by=[0, 1] * 3)),
    "no group 'c'": lambda: th.plot.fit(th.fit("normal", X, by=["a", "b"] * 3), group="c"),
    "has no groups": lambda: th.plot.fit(th.fit("normal", X), group=1),
    "th.posterior": lambda: th.plot.posterior(th.fit("normal", X)),
    "no kind": lambda: th.plot.fit(th.fit("normal", X), kind="hist"),
    "bins=": lambda: th.plot.fit(th.fit("normal", X), bins=0),
    "4 Axes": lambda: th.plot.fit(th.fit("normal", X), ax=[1, 2]),
    "shared nuisance": lambda: th.plot.fit(shared()),
    "Add given=": lambda: th.plot.return_levels(th.fit(trend(), X, **DATA)),
    "one finite number": lambda: th.plot.fit(th.fit(trend(), X, **DATA), given={"z": [1, 2]}),
    "no common cdf": lambda: th.plot.compare(th.compare(["normal", trend()], X, **DATA), kind="cdf"),
    "Angles": lambda: th.plot.probability(th.fit("vonmises", X / 3)),
    "two values": lambda: th.plot.return_levels(th.fit("bernoulli", [0, 1, 1])),
    "above 0, but these": lambda: th.plot.probability(th.fit("normal", X - 2), paper="weibull"),
    "per_year=": lambda: th.plot.return_levels(th.fit("normal", X), per_year=0),
    "level must be": lambda: th.plot.probability(th.fit("normal", X), level=95),
    "maximum likelihood": lambda: th.plot.profile(th.fit("normal", X, method="moments")),
    "end of the support": lambda: th.plot.profile(th.fit("uniform", X)),
    "no free parameter": lambda: th.plot.profile(th.fit("normal", X), ("mean", "2*sd")),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_names_its_cause_and_opens_no_figure(words):
    with pytest.raises(th.ModelError, match=words):
        REFUSED[words]()
    assert not pyplot.get_fignums()


def test_a_failed_group_gives_its_reason():
    with pytest.warns(th.FailedGroupsWarning):
        fit = th.fit("exponential", [1, 2, -1, 3], by=[0, 0, 1, 1])
    with pytest.raises(th.ModelError, match=r"no answer to draw\. Exponential needs"):
        th.plot.fit(fit, group=1)


def test_without_matplotlib():
    code = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "import thetahat as th\n"
        "draw = th.plot.fit; print('imported')\n"
        "draw(th.fit('normal', [1, 2, 4]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "imported\n"
    assert 'A picture needs matplotlib. Install it with: pip install "thetahat[plot]"' in done.stderr
