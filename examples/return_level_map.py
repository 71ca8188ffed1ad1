"""The 100-year rainfall of each cell of a grid, with its interval, from simulated annual maxima.

Usage: python examples/return_level_map.py [FOLDER]
"""

import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import thetahat as th


def annual_maxima() -> xr.DataArray:
    """An island with a wet ridge. The sea is masked, and one year in fifty is missing."""
    lat, lon, rng = np.linspace(50, 56, 90), np.linspace(-10, 0, 120), np.random.default_rng(0)
    north, east = (lat[:, None] - 53) / 3, (lon + 5) / 5
    usual = 35 + 45 * np.exp(-((east + 0.3 * north + 0.2) ** 2) / 0.08)
    rain = th.GEV(shape=0.08).at(loc=usual, scale=usual / 4).sample((60, 90, 120), rng=rng)
    land = np.hypot(north, east) < 0.85 + 0.1 * np.sin(5 * np.arctan2(north, east))
    rain[~land | (rng.random(rain.shape) < 0.02)] = np.nan
    return xr.DataArray(rain, {"year": np.arange(1961, 2021), "lat": lat, "lon": lon}, name="rain")


def main(folder: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=th.FailedGroupsWarning):
        fits = th.fit("gev", annual_maxima(), dim="year", missing="drop")
    level = fits.interval("quantile(0.99)")
    maps = xr.Dataset({"low": level.low, "estimate": level.estimate, "high": level.high})
    maps.to_netcdf(folder / "return_levels.nc")

    titles = "Lower 95% limit", "100-year rainfall", "Upper 95% limit"
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
    for ax, name, title in zip(axes, maps, titles, strict=True):
        image = ax.pcolormesh(maps.lon, maps.lat, maps[name], vmin=50, vmax=300, cmap="viridis_r")
        ax.set(title=title, xlabel="Longitude")
    axes[0].set_ylabel("Latitude")
    figure.colorbar(image, ax=axes, label="mm in a day", extend="max")
    figure.savefig(folder / "return_level_map.png", dpi=90)
    plt.close(figure)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
