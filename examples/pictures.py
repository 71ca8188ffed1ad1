"""Draws the pictures of docs/pictures.md.

Usage: python examples/pictures.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import thetahat as th

here = Path(__file__).parent
folder = Path(sys.argv[1]) if sys.argv[1:] else here.parent / "docs" / "images"


def save(axes, name, dpi=100):
    np.ravel(axes)[0].figure.savefig(folder / f"{name}.png", dpi=dpi, metadata={"Software": None})


sea = th.fit("gev", "temperature", data=pl.read_csv(here / "data" / "sea_temperature.csv"))
ax = th.plot.return_levels(sea, per_year=1, longest=200)
ax.set(ylabel="Sea-surface temperature (°C)", title="Warmest month of the year, Niño 1+2, 1950 to 2010")
ax.figure.set_size_inches(6.4, 3.4)
save(ax, "return_levels", dpi=110)
save(th.plot.fit(sea), "fit", dpi=80)

hours = [61, 84, 97, 120, 133, 150, 150, 150]
life = th.fit("weibull", "Hours", right_censored=[0, 0, 0, 0, 0, 1, 1, 1], data={"Hours": hours})
save(th.plot.probability(life, level=0.9), "probability")

fibres = pl.read_csv(here / "data" / "asbestos.csv")
save(
    th.plot.posterior(th.posterior("poisson", "fibres", data=fibres, prior=th.Gamma(mean=15, sd=5))),
    "posterior",
)
