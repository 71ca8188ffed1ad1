"""The generated kernels, against the formulas that they come from."""

import numpy as np
import pytest
from pytest import approx

import thetahat as th
from thetahat.numerics.curvature import triangle

RNG = np.random.default_rng(0)
DATA = {"unit": RNG.beta(2, 3, 40), "count": RNG.poisson(3, 40) % 6, "t": RNG.normal(size=40)}


def solution(model):
    return th.fit(model, "count" if model.discrete else "unit", data=DATA)._uncertainty._solutions()[0]


@pytest.mark.parametrize(
    ("model", "reduced"),
    [
        (th.Normal(), True),
        (th.LogNormal(), True),
        (th.Gamma(), True),
        (th.Gamma(mean="m", sd="s"), True),
        (th.Beta(), True),
        (th.Exponential(), True),
        (th.Poisson(), True),
        (th.Binomial(trials=5), True),
        (th.Density("exp(-(x - m)**2/(2*v))/sqrt(2*pi*v)"), True),
        (th.Density("a*x**(a - 1)", support=(0, 1)), True),
        (th.Weibull(), False),
        (th.GEV(), False),
        (th.GEV(loc="a + b*t", scale="exp(c + d*t)", covariates="t"), False),
        (th.Poisson(rate="exp(a + b*t)", covariates="t"), False),
    ],
    ids=repr,
)
@np.errstate(all="ignore")
def test_values_derivatives_and_sufficiency(model, reduced):
    solved = solution(model)
    objective, frame, size = solved.objective, solved.frame, len(model.parameters)
    assert objective.reduced == reduced
    point, h = np.array(solved.verdict.point) * 1.02, 1e-6
    jet = objective(list(point))
    values = dict(zip(model.parameters, frame.chart.natural(*point, *frame.constants), strict=False))
    given = {name: DATA[name] for name in model.covariates}
    assert jet[0] == approx(
        model.at(**values).logpdf(DATA["count" if model.discrete else "unit"], given=given).sum()
    )

    # One batch holds a step each way in each coordinate.
    near = np.array(objective(list(point[:, None] + h * np.hstack([np.eye(size), -np.eye(size)]))))
    slopes = (near[:, :size] - near[:, size:]) / (2 * h)
    assert jet[1 : size + 1] == approx(slopes[0], rel=1e-5, abs=1e-6)
    assert jet[size + 1 :] == approx([slopes[1 + i, j] for i, j in triangle(size)], rel=1e-5, abs=1e-5)


def test_other_fixed_numbers_need_no_new_derivation():
    assert solution(th.Weibull(shape=2)).frame.chart is solution(th.Weibull(shape=3)).frame.chart


def test_users_names_never_reach_generated_code():
    fit = th.fit(th.Gumbel(loc="`os.system` + `import x`*t", covariates="t"), "unit", data=DATA)
    source = fit._uncertainty._solutions()[0].objective._terms[0].kernel.source
    assert "system" not in source
    assert "import" not in source
