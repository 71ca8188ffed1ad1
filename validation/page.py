"""Writes docs/validation.md. THETAHAT_REFERENCE must name the folder of published data sets."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from intervals import LEVEL, METHODS, coverage
from sweep import CLOSE, STARTS, sweep

import thetahat as th

ROOT, SWEPT, COVERED = Path(__file__).parent.parent, 200, 2000
REFERENCE = Path(os.environ["THETAHAT_REFERENCE"])


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def read(path: Path) -> Any:
    return (
        json.loads(path.read_text())
        if path.suffix == ".json"
        else pl.read_csv(path, infer_schema_length=None)
    )


def hard() -> str:
    right, refused, cases = 0, 0, read(ROOT / "tests/estimation/data/hard.json")
    for case in cases.values():
        keywords = dict(case["keywords"])
        if "x" in keywords:
            keywords["x"] = np.array(keywords["x"], float).astype(case.get("dtype", float))
        try:
            fit = th.fit(case["model"], **keywords)
            right += fit.status == case["expect"] and abs(fit.loglik - case["loglik"]) < 1e-5
        except th.Error as error:
            right += {th.NoMaximumError: "no_maximum", th.DataError: "bad_data"}.get(type(error)) == case[
                "expect"
            ]
            refused += case.get("may_refuse", False)
    return (
        f"Of {len(cases)} small samples of kinds that break other fitters, {right} get the right status and "
        f"a log-likelihood within 1e-5, or the right error. Another {refused}, with values near 1e-170, is "
        "refused with the advice to change its unit."
    )


def real() -> str:
    cases, worst = (
        [case for case in read(REFERENCE / "real.json").values() if "quantities" in case],
        np.zeros(3),
    )
    cases = [case for case in cases if "loglik" in case]
    for case in cases:
        fit = th.fit(case["model"], data=read(REFERENCE / "data" / case["file"]), **case["keywords"])
        for wanted in case["quantities"]:
            found = fit.interval(wanted["of"], given=wanted.get("given"))
            gaps = (
                found.estimate - wanted["estimate"],
                found.se - wanted["se"],
                *np.subtract(found[:], wanted["profile95"]),
            )
            gaps = np.abs(gaps) / wanted["se"]
            worst = np.maximum(worst, [*gaps[:2], gaps[2:].max()])
    return (
        f"Over {len(cases)} fits to published data, against answers polished at 40 digits, the largest "
        f"errors in units of a standard error are {worst[0]:.0e} for an estimate, {worst[1]:.0e} for a "
        f"standard error and {worst[2]:.0e} for an end of a profile interval."
    )


def digits(found: Any, certified: Any) -> float:
    return float(-np.log10(np.max(np.abs(np.divide(found, certified) - 1)) + 1e-15))


def nist() -> Iterator[list[Any]]:
    cases = read(REFERENCE / "nist.json")
    for start in 0, 1:
        found = {}
        for name, case in cases["nonlinear"].items():
            model, data = (
                th.Normal(mean=case["mean"], covariates=case["covariates"]),
                read(REFERENCE / "nist" / case["file"]),
            )
            params = th.fit(model, "y", data=data, start=case["starts"][start]).params
            found[name] = digits([params[k] for k in case["certified"]], list(case["certified"].values()))
        yield summary(f"Nonlinear regressions, start {start + 1}", found)
    found = {}
    for name, case in cases["univariate"].items():
        fit = th.fit("normal", read(REFERENCE / "nist" / case["file"]).to_series())
        sd = fit.params["sd"] * (fit.n / (fit.n - 1)) ** 0.5
        found[name] = digits([fit.params["mean"], sd], [case["mean"], case["sample_sd"]])
    yield summary("Means and standard deviations", found)


def summary(title: str, found: dict[str, float]) -> list[Any]:
    good = [value for value in found.values() if value >= 6]
    return [
        title,
        f"{len(good)} of {len(found)}",
        f"{min(good):.1f}",
        ", ".join(k for k in found if found[k] < 6),
    ]


def main() -> None:
    tallies, cells = list(sweep(SWEPT)), list(coverage(COVERED))
    faults = [f"- {tally.model}, sample {fault}" for tally in tallies for fault in tally.faults]
    unusual = [(f"`{t.model}`", t.boundary, t.refused, len(t.faults)) for t in tallies if any(t[2:])]
    worst = max(abs(found[-1] - LEVEL) for _, _, found in cells)
    parts = [
        "# Validation",
        "`make validate` writes this page, which takes about twenty minutes on two cores.",
        "## Known answers",
        hard(),
        real(),
        table(
            [
                "NIST Statistical Reference Datasets",
                "Six digits or more",
                "Fewest digits of those",
                "The others",
            ],
            nist(),
        ),
        "A sum of exponentials fits as well when two of them trade places, and that counts as a miss.",
        "## Random samples",
        f"Each of {len(tallies)} models is fitted to {SWEPT} samples of 10 to 5,000 values, in units from "
        "1e-8 to 1e8 and at offsets up to a million scales. Every second sample is censored, except of "
        "angles. The reference is Nelder and Mead's search on scipy's formulas, from the truth and "
        f"{STARTS - 1} other starts. A fault is a fit more than {CLOSE:g} below it, or a refusal where it "
        "finds a regular maximum. Where a likelihood is unbounded, only its regular maxima count.",
        f"Faults: {len(faults)}. Each model that is not listed has the status `ok` for every sample.",
        table(["Model", "At a limit", "Refused", "Faults"], unusual),
        *["\n".join(faults)] * bool(faults),
        "## Coverage",
        f"How often a {LEVEL:.0%} interval holds the true 90% quantile, in {COVERED:,} samples fitted by "
        f"maximum likelihood. A share's standard error is {100 * (LEVEL * (1 - LEVEL) / COVERED) ** 0.5:.1f} "
        "points. Simulated intervals use 1,000 replicates, and an interval that fails counts as a miss. The "
        f"calibrated interval is at most {100 * worst:.1f} points from its level.",
        table(
            ["Family", "n", *METHODS], ([name, n, *(f"{s:.1%}" for s in found)] for name, n, found in cells)
        ),
    ]
    (ROOT / "docs/validation.md").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
