"""Textbook posteriors, against values computed with mpmath, exactly and by quadrature."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import thetahat as th

WORKED = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())
ASBESTOS, NORMAL = WORKED["asbestos"], WORKED["normal"]
COUNTS = ASBESTOS["inputs"]["counts"]
BOTH_WAYS = pytest.mark.parametrize(("method", "close"), [(None, 1e-9), ("quadrature", 1e-6)])


def check(marginal, truth, close):
    for name in {"mode", "mean", "median", "sd"} & truth.keys():
        assert getattr(marginal, name)() == approx(truth[name], rel=close), name
    for name in {"equal_tailed_90", "equal_tailed_and_hpd_90"} & truth.keys():
        assert list(marginal.interval(0.9)) == approx(truth[name], rel=close), name
    for name in {"hpd_90", "equal_tailed_and_hpd_90", "hpd_90_union"} & truth.keys():
        assert np.ravel(marginal.hpd(0.9)) == approx(np.ravel(truth[name]), rel=close), name
    for point in truth.get("pdf", ()):
        assert marginal.pdf(point["at"]) == approx(point["value"], rel=close)


@BOTH_WAYS
def test_coin(method, close):
    truth = WORKED["coin"]
    count = th.posterior(th.Binomial(trials=20), [13], prior=th.Beta(a=1, b=1), method=method)
    tosses = th.posterior("bernoulli", [1] * 13 + [0] * 7, prior="flat", method=method)
    for post, evidence in (count, "log_evidence_count"), (tosses, "log_evidence_ordered_sequence"):
        assert post.method == (method or "conjugate")
        check(post.marginal("p"), truth, close)
        assert post.marginal("p").sf(0.5) == approx(truth["prob_above_half"], rel=close)
        assert post.log_evidence == approx(truth[evidence], rel=close)


@BOTH_WAYS
@pytest.mark.parametrize(
    ("name", "prior"),
    [
        ("gamma_prior_mean15_sd5", th.Gamma(mean=15, sd=5)),
        ("uniform_0_100", "Uniform(low=0, high=100)"),
        ("improper_1_over_rate", "1/rate"),
        ("uniform_0_25_truncation_matters", th.Uniform(low=0, high=25)),
    ],
)
def test_asbestos(name, prior, method, close):
    post, truth = th.posterior("poisson", COUNTS, prior={"rate": prior}, method=method), ASBESTOS[name]
    check(post.marginal("rate"), truth, close)
    assert post.log_evidence == (truth["log_evidence"] and approx(truth["log_evidence"], rel=close))
    if method is None and "shape" in truth:
        assert post.marginal("rate").params == {"shape": truth["shape"], "rate": truth["rate"]}


def test_the_large_sample_posterior_is_normal_at_the_estimate():
    post = th.posterior("poisson", COUNTS, prior="flat", method="laplace")
    assert post.marginal("rate").params == approx(
        ASBESTOS["mle"]["normal_approximation_to_posterior"], rel=1e-7
    )
    x, exact = np.linspace(20, 30, 1001), th.Gamma(shape=574, rate=23)
    assert post.error == approx(np.abs(post.marginal("rate").cdf(x) - exact.cdf(x)).max(), rel=0.02)


@BOTH_WAYS
def test_normal_with_one_unknown(method, close):
    truth = NORMAL["case1_known_precision"]
    post = th.posterior(th.Normal(sd=5), COUNTS, prior=th.Normal(mean=20, sd=4), method=method)
    check(post.marginal("mean"), truth, close)
    assert (post.method, post.log_evidence) == (
        method or "conjugate",
        approx(truth["log_evidence"], rel=close),
    )
    for name, prior in (
        ("case2_known_mean", th.Gamma(shape=2, rate=50)),
        ("case2_improper_1_over_precision", "1/xi"),
    ):
        post, evidence = (
            th.posterior(th.Normal(mean=25, precision="xi"), COUNTS, prior=prior, method=method),
            NORMAL[name].get("log_evidence"),
        )
        check(post.marginal("xi"), NORMAL[name]["precision"], close)
        assert (post.method, post.log_evidence) == (
            method or "conjugate",
            evidence and approx(evidence, rel=close),
        )


@BOTH_WAYS
def test_normal_with_both_unknown_is_students(method, close):
    truth = NORMAL["case3_improper_flat_times_1_over_precision"]
    post = th.posterior(
        th.Normal(precision="xi"), COUNTS, prior={"mean": "flat", "xi": "1/xi"}, method=method
    )
    check(post.marginal("mean"), truth["marginal_of_mean"], close)
    check(post.marginal("xi"), truth["marginal_of_precision"], close)
    if method is None:
        assert post.marginal("mean").family == "StudentT"
        assert post.marginal("mean").params == approx(
            {k: truth["marginal_of_mean"][k] for k in ("df", "loc", "scale")}, rel=1e-11
        )


def test_normal_with_independent_priors():
    truth = NORMAL["case3_independent_priors"]
    prior = {"mean": th.Normal(mean=20, sd=4), "xi": th.Gamma(shape=2, rate=50)}
    post = th.posterior(th.Normal(precision="xi"), COUNTS, prior=prior)
    assert (post.method, post.log_evidence) == ("quadrature", approx(truth["log_evidence"], abs=1e-7))
    for name, key in ("mean", "marginal_of_mean"), ("xi", "marginal_of_precision"):
        check(post.marginal(name), truth[key], 1e-6)
        assert (
            np.abs(post.marginal(name).cdf(truth[key]["equal_tailed_90"]) - [0.05, 0.95]).max()
            <= post.error
            < 1e-7
        )


def test_two_modes():
    truth = NORMAL["case3_bimodal"]
    prior = {"mean": th.Normal(mean=20, sd=3), "xi": th.Gamma(shape=1, rate=0.25)}
    post = th.posterior(th.Normal(precision="xi"), truth["inputs"]["data"], prior=prior)
    marginal, mean = post.marginal("mean"), truth["marginal_of_mean"]
    check(marginal, {**mean, "mode": mean["local_modes"][0]}, 1e-6)
    assert marginal.pdf(mean["local_modes"]) == approx(mean["pdf_at_modes"], rel=1e-6)
    assert post.log_evidence == approx(truth["log_evidence"], abs=1e-7)
    assert np.abs(marginal.cdf(mean["equal_tailed_90"]) - [0.05, 0.95]).max() <= post.error < 1e-7
