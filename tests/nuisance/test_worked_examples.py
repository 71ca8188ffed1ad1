"""The examples of Mohammadpour and Mohammad-Djafari and their corrections, against values from mpmath."""

import json
from math import log
from pathlib import Path

import pytest
from pytest import approx

import thetahat as th

WORKED = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())
GENERAL, PROBLEMS = WORKED["median_general"], WORKED["nuisance_problems"]

NORMAL = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}
SHIFTED = th.Exponential(rate="nu", loc="theta"), {"nu": th.Exponential(rate=1)}
SIGNAL = th.Poisson(rate="theta + b"), {"b": th.Gamma(shape=3, rate=1.5)}
MODELS = {
    "normal_variance": NORMAL,
    "shifted_exponential": SHIFTED,
    "poisson_signal_background": SIGNAL,
    "poisson_signal_background_single_count": SIGNAL,
    "nonmonotone_A": (
        th.Normal(mean="theta + nu", var="nu"),
        {"nu": th.LogNormal(meanlog=log(0.25), sdlog=1)},
    ),
    "nonmonotone_B": (th.Gamma(shape="nu", mean="theta"), {"nu": th.LogNormal(meanlog=0, sdlog=1)}),
    "discrete_x": (th.NegativeBinomial(mean="theta", size="nu"), {"nu": th.LogNormal(meanlog=0, sdlog=1)}),
    "two_nuisances": (
        th.Normal(mean="theta + nu1", sd="nu2"),
        {"nu1": th.Normal(mean=0, sd=1), "nu2": th.LogNormal(meanlog=0, sdlog=0.5)},
    ),
}
OPTIONS = {
    "marginal_shared": {"shared": True},
    "marginal_redrawn": {"shared": False},
    "median": {"shared": False, "criterion": "median"},
}


def median(model, prior, shared=False, **options):
    return th.marginalize(model, prior, shared=shared, criterion="median", **options)


def column(points, *keys):
    return [next(point[key] for key in keys if key in point) for point in points]


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("key", "problem"), [("paper_normal", NORMAL), ("paper_shifted_exponential", SHIFTED)]
)
@pytest.mark.parametrize(("name", "criterion"), [("marginal", "mean"), ("median", "median")])
def test_the_paper(key, problem, shared, name, criterion):
    model, points = th.marginalize(*problem, shared=shared, criterion=criterion), WORKED[key]["points"]
    assert model.method == {"mean": "conjugate", "median": "plug-in"}[criterion]
    law, x = model.at(theta=WORKED[key]["theta"]), column(points, "x")
    assert law.cdf(x) == approx(column(points, f"{name}_cdf"), rel=1e-12)
    assert law.pdf(x) == approx(column(points, f"{name}_pdf"), rel=1e-12)
    for point in points:
        fit, expected = th.fit(model, [point["x"]]), point.get(f"{name}_estimate", point["x"])
        assert fit.params["theta"] == approx(expected, abs=1e-9)
        assert fit.status == ("ok" if problem is NORMAL and expected else "boundary")


@pytest.mark.parametrize("key", ["nonmonotone_A", "nonmonotone_B", "discrete_x", "two_nuisances"])
def test_the_general_median(key):
    case = GENERAL[key]
    law, points = median(*MODELS[key]).at(theta=case["theta"]), case["points"]
    x = column(points, "x", "k")
    assert law.method == "level set"
    assert law.cdf(x) == approx(column(points, "median_cdf"), rel=1e-10)
    assert law.pdf(x) == approx(column(points, "median_pdf", "median_pmf"), rel=1e-9)
    if "quantiles" in case:
        assert law.quantile(column(case["quantiles"], "p")) == approx(
            column(case["quantiles"], "x"), rel=1e-10
        )


@pytest.mark.parametrize("key", ["nonmonotone_A", "nonmonotone_B", "two_nuisances"])
def test_the_highest_peak_is_found_and_the_others_are_listed(key):
    case = GENERAL[key]["fit"]
    fit = th.fit(median(*MODELS[key]), case["data"])
    assert fit.params["theta"] == approx(case["estimate"], rel=1e-7)
    assert fit.loglik == approx(case["max_log_criterion"], rel=1e-10)
    assert fit.interval(method="wald").se == approx(case["curvature_se_5_digits"], rel=2e-4)
    notes = " ".join(fit.notes)
    assert notes.count("theta = ") == len(case["other_local_maxima"])
    for other in case["other_local_maxima"]:
        assert f"theta = {other['estimate']:.6g}" in notes


@pytest.mark.parametrize("key", ["discrete_prior_two_atoms", "discrete_prior_three_atoms"])
@pytest.mark.parametrize(
    ("convention", "word"), [("lower", "lower"), ("upper", "upper"), ("midpoint", "mid")]
)
def test_discrete_priors(key, convention, word):
    case = GENERAL[key]
    prior, x = {"nu": th.Discrete(case["atoms"], probs=case["weights"])}, column(case["points"], "x")
    law = median(MODELS["nonmonotone_A"][0], prior, median=convention).at(theta=0)
    assert law.cdf(x) == approx(column(case["points"], f"cdf_{word}"), rel=1e-12)
    assert law.pdf(x) == approx(column(case["points"], f"pdf_{word}"), rel=1e-12)
    assert law.quantile(law.cdf(x)) == approx(x, rel=1e-10)
    if jump := case.get("density_jump"):
        assert law.pdf([jump["x"] - 1e-11, jump["x"] + 1e-11]) == approx(
            [jump["left"], jump["right"]], rel=1e-9
        )


def test_a_sum_of_nuisances_needs_the_median_of_the_sum():
    prior = dict.fromkeys(["nu1", "nu2"], th.Exponential(rate=1))
    law = median(th.Normal(mean="theta + nu1 + nu2", sd=1), prior).at(theta=0)
    assert law.cdf(1) == approx(GENERAL["two_nuisances_closed_form"]["median_cdf"], rel=2e-7)


def test_counterexamples():
    cases, model = WORKED["counterexamples"], th.Normal(mean="m", var="m")
    rows = [*cases["same_prior_median_different_answer"]["rows"], {"s": 1} | cases["theorem4"]]
    for row in rows:
        law = median(model, {"m": th.LogNormal(meanlog=0, sdlog=row["s"])})
        assert law.cdf(-1) == approx(row["median_cdf"], rel=1e-10)
    for row in cases["theorem1_arbitrary_solution_decreases"]["rows"]:
        for side in "lower", "upper":
            law = median(th.Normal(sd=1), {"mean": th.Discrete([-1, 1])}, median=side)
            assert law.cdf(row["x"]) == approx(row[side], rel=1e-12)
    for row in cases["theorem3_direction"]["rows"]:
        assert median(th.Normal(mean=0), {"sd": th.Discrete([0.5, 1, 2])}).cdf(row["x"]) == approx(
            row["cdf"][1]
        )


@pytest.mark.parametrize("key", PROBLEMS)
@pytest.mark.parametrize("entry", ["profile", *OPTIONS])
def test_the_nuisance_problems(key, entry):
    case, data = PROBLEMS[key][entry], PROBLEMS[key]["inputs"]["data"]
    model = MODELS[key][0] if entry == "profile" else th.marginalize(*MODELS[key], **OPTIONS[entry])
    if case["estimate"] is None:
        for bounds in {}, {"theta": (0, None), "b": (0, None)}:
            with pytest.raises(th.NotIdentifiedError, match="marginalize"):
                th.fit(th.Poisson(rate="theta + b", bounds=bounds), data)
        return
    fit = th.fit(model, data)
    assert fit.params["theta"] == approx(case["estimate"], rel=1e-9)
    assert fit.loglik == approx(case["max_log_criterion"], rel=1e-10)
    interval = fit.interval("theta", level=0.9, method="profile")
    assert list(interval) == approx(
        case.get("likelihood_interval_90") or case["likelihood_interval_drop_ln10"], rel=1e-6
    )
    assert interval.se == approx(case["curvature_se"] or float("nan"), rel=1e-6, nan_ok=True)
    assert ("nominal" in " ".join(interval.notes)) == (entry == "median")
    for point in case["log_criterion"] if entry in ("median", "marginal_redrawn") else ():
        assert model.at(theta=point["theta"]).logpdf(data).sum() == approx(point["value"], rel=1e-10)


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        ("normal_variance", "median_estimate_inverted_90_redrawn"),
        ("normal_variance", "median_estimate_inverted_90_shared"),
        ("shifted_exponential", "minimum_inverted_90_redrawn"),
        ("shifted_exponential", "minimum_inverted_90_shared"),
        ("poisson_signal_background", "total_count_inverted_90_shared"),
    ],
)
def test_the_default_interval_inverts_the_estimator(key, entry):
    fit = th.fit(median(*MODELS[key], shared=entry.endswith("shared")), PROBLEMS[key]["inputs"]["data"])
    interval, (low, high) = fit.interval(level=0.9), PROBLEMS[key][entry]
    assert interval.method == "calibrated"
    # 20,000 replicates leave a standard error of about 0.7% of the width.
    assert list(interval) == approx([low, high], abs=0.02 * (high - low))
    assert interval.low == 0 or low > 0
