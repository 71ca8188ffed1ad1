"""The median criterion against the marginal one, for a normal's variance from one value of unknown mean.

This is the figure of Mohammadpour and Mohammad-Djafari's paper on the median criterion. It needs matplotlib.

Usage: python examples/median_risk.py [PICTURE [REPLICATES]]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import thetahat as th

picture = sys.argv[1] if sys.argv[1:] else "median_risk.png"
reps = int(sys.argv[2]) if sys.argv[2:] else 200_000

model, prior = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}
marginal = th.marginalize(model, prior, shared=False)
median = th.marginalize(model, prior, shared=False, criterion="median")
theta = 0.01 + np.arange(100) / 10
study = th.risk(marginal, {"marginal": marginal, "median": median}, at={"theta": theta}, n=1, reps=reps)

gain = study.mae["marginal"] - study.mae["median"]
print(f"The median has the lower mean absolute error from theta = {theta[(gain > 0).argmax()]:.2f} on.")
wins = (study.mse["median"] < study.mse["marginal"]).sum()
print(f"It has the lower mean squared error at {wins} of the 100 values.")

figure = Figure(figsize=(8, 3.2), layout="constrained")
errors, difference = figure.subplots(1, 2)
for name, style in ("marginal", "-"), ("median", "--"):
    errors.plot(theta, study.mae[name], style, label=name)
errors.set(xlabel=r"variance $\theta$", ylabel="mean absolute error", xlim=(0, 10), ylim=(0, None))
errors.legend(frameon=False)
difference.axhline(0, color="0.7", linewidth=0.8)
difference.plot(theta, gain, color="black")
difference.set(xlabel=r"variance $\theta$", ylabel="marginal's error less median's", xlim=(0, 10))
figure.savefig(picture, dpi=110)
