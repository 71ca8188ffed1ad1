"""Probability paper and return levels."""

import numpy as np
import pytest
from scipy import optimize, stats

import thetahat as th

CUT = stats.chi2.ppf(0.95, 1) / 2
LIVES = np.array([0.3, 1.1, 1.9, 2.4, 3.8, 5.2, 9.5])


def ratios(n):
    """The ends of the profile interval of a Poisson or exponential mean, over its estimate or under it."""
    return [optimize.brentq(lambda r: n * (r - 1 - np.log(r)) - CUT, *ends) for ends in ((0.01, 1), (1, 99))]


def band(ax, across):
    """The band's nodes on one axis, and its two edges on the other."""
    corners = ax.collections[0].get_paths()[0].vertices
    nodes = np.unique(corners[:, across])
    edges = [corners[corners[:, across] == node, 1 - across] for node in nodes]
    return nodes, np.array([(edge.min(), edge.max()) for edge in edges]).T


@pytest.mark.parametrize(
    "family", ["weibull", "lognormal", "normal", "gumbel", "gumbel_min", "log_logistic", "exponential"]
)
def test_a_family_is_straight_on_its_paper(ax, family):
    th.plot.probability(th.fit(family, LIVES), level=None, ax=ax)
    x, y = ax.transData.transform(ax.lines[1].get_xydata()).T
    assert np.corrcoef(x, y)[0, 1] == pytest.approx(1, abs=1e-10)
    assert pytest.approx(np.array([LIVES, (np.arange(7) + 0.5) / 7])) == ax.lines[0].get_xydata().T
    assert not ax.collections


def test_the_band_on_paper(ax):
    th.plot.probability(th.fit("exponential", LIVES), ax=ax)
    p, edges = band(ax, 1)
    truth = np.outer(LIVES.mean() / np.array(ratios(7)[::-1]), -np.log1p(-p))
    assert np.clip(edges, *ax.get_xlim()) == pytest.approx(truth.clip(*ax.get_xlim()), rel=1e-5)


def test_return_levels_of_excesses(ax, line):
    th.plot.return_levels(th.fit("Exponential(loc=10)", 10 + LIVES), per_year=4, longest=50, ax=ax)
    years, level = line(ax, "Exponential")
    assert level == pytest.approx(10 + LIVES.mean() * np.log(4 * years))
    assert years[-1] == pytest.approx(50)
    assert line(ax, "Data")[0] == pytest.approx(7 / (6.5 - np.arange(7)) / 4)
    years, edges = band(ax, 0)
    truth = 10 + np.outer(LIVES.mean() / np.array(ratios(7)[::-1]), np.log(4 * years))
    assert np.clip(edges, *ax.get_ylim()) == pytest.approx(truth.clip(*ax.get_ylim()), rel=1e-5)


def test_counts_have_a_band_of_probabilities(ax, line):
    th.plot.probability(th.fit("poisson", [3, 5, 4, 4]), ax=ax)
    assert line(ax, "Data") == pytest.approx(np.array([[3, 4], [0.25, 0.75]]))
    k, edges = band(ax, 0)
    assert edges == pytest.approx(stats.poisson.cdf(k, 4 * np.array(ratios(16))[::-1, None]), rel=1e-5)


def test_truncated_data_are_placed_in_the_whole_population(ax, line):
    th.plot.probability(th.fit("exponential", 2 + LIVES, truncate=(2, None)), level=None, ax=ax)
    unseen = stats.expon(scale=LIVES.mean()).cdf(2)
    assert line(ax, "Data")[1] == pytest.approx(unseen + (1 - unseen) * (np.arange(7) + 0.5) / 7)


def test_zeros_lift_the_other_points(ax, line):
    th.plot.probability(th.fit(th.ZeroInflated(th.Exponential()), np.r_[0, 0, 0, LIVES]), ax=ax)
    assert line(ax, "Data")[1] == pytest.approx([0.3, *(np.arange(7) + 3.5) / 10])
    x, p = line(ax, "ZeroInflated")
    assert p == pytest.approx(0.3 + 0.7 * stats.expon(scale=LIVES.mean()).cdf(x))
