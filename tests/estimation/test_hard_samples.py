"""Samples of kinds that break other fitters, each with its answer or its diagnosis."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import thetahat as th

HARD = json.loads((Path(__file__).parent / "data" / "hard.json").read_text())
ERRORS = {"no_maximum": th.NoMaximumError, "bad_data": th.DataError}


@pytest.mark.parametrize("case", HARD.values(), ids=HARD)
def test_answer_or_diagnosis(case):
    keywords = dict(case["keywords"])
    if "x" in keywords:
        keywords["x"] = np.array(keywords["x"], float).astype(case.get("dtype", float))
    if case["expect"] in ERRORS:
        with pytest.raises(ERRORS[case["expect"]]):
            th.fit(case["model"], **keywords)
        return
    if case.get("may_refuse") and np.abs(keywords["x"]).max() < 1e-140:
        with pytest.raises(th.DataError, match="Change their unit"):
            th.fit(case["model"], **keywords)
        return
    fit = th.fit(case["model"], **keywords)
    assert fit.status == case["expect"]
    assert fit.loglik == approx(case["loglik"], abs=1e-6)
    for name, value in case.get("params", {}).items():
        if "se" in case:
            assert fit.params[name] == approx(value, abs=1e-4 * case["se"][name])
            assert fit.se[name] == approx(case["se"][name], rel=1e-4)
        else:
            assert fit.params[name] == approx(np.inf if value is None else value, rel=1e-8, abs=0)
    assert ("not_unique" in case) == any("exactly as well" in note for note in fit.notes)
    if "limit" in case:
        assert any(case["limit"] in note for note in fit.notes)
