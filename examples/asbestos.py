"""The rate of asbestos fibres under two priors, beside maximum likelihood.

The counts are from 23 grid squares of a filter (Steel et al., 1980).
"""

from pathlib import Path

import numpy as np

import thetahat as th

counts = np.loadtxt(Path(__file__).parent / "data" / "asbestos.csv", skiprows=1)

columns = {}
for name, prior in (
    ("Gamma(15, sd 5)", th.Gamma(mean=15, sd=5)),
    ("Uniform(0, 100)", th.Uniform(low=0, high=100)),
):
    rate = th.posterior("poisson", counts, prior={"rate": prior}).marginal("rate")
    columns[name] = [rate.mode(), rate.mean(), rate.sd(), *rate.interval(0.9)]
fit = th.fit("poisson", counts)
columns["Max. likelihood"] = [
    fit.params["rate"],
    None,
    fit.se["rate"],
    *fit.interval(level=0.9, method="wald"),
]

print(f"{'':18}" + "".join(f"{name:>18}" for name in columns))
for i, label in enumerate(["mode", "mean", "sd or std. error", "90% from", "90% to"]):
    print(f"{label:18}" + "".join(f"{'':18}" if v[i] is None else f"{v[i]:18.2f}" for v in columns.values()))
print("\nThe priors give credible intervals; maximum likelihood gives a Wald confidence interval.")
