"""The nonparametric distribution, against scipy, closed forms and a general optimiser."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from thetahat.numerics.empirical import nonparametric


def test_kaplan_meier_with_ties_and_counts(rng):
    x, stopped, counts = rng.integers(1, 30, 80) * 1.0, rng.random(80) < 0.4, rng.integers(1, 4, 80)
    steps = nonparametric(x, np.where(stopped, np.inf, x), counts * 1.0, excluded=(stopped, False))
    truth = stats.ecdf(stats.CensoredData.right_censored(x.repeat(counts), stopped.repeat(counts))).cdf
    exact = steps.low == steps.high
    assert steps.after[exact] == pytest.approx(truth.evaluate(steps.low[exact]))


def test_late_entry_by_the_risk_sets():
    x, entry = np.array([2.0, 3, 5, 6]), np.array([0.0, 0, 2.5, 2.5])
    assert nonparametric(x, x, window=(entry, np.inf)).mass == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])
    assert nonparametric(-x, -x, window=(-np.inf, -entry)).mass == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_a_risk_set_that_empties_has_no_estimate():
    x = np.array([1.0, 5, 7])
    assert nonparametric(x, x, window=(np.array([0.0, 4, 4]), np.inf)) is None


def test_current_status_is_isotonic_regression(rng):
    seen = np.sort(rng.uniform(0, 3, 2000))
    failed = rng.exponential(size=2000) < seen
    steps = nonparametric(np.where(failed, 0, seen), np.where(failed, seen, np.inf), excluded=(True, False))
    cdf = np.append(0, steps.after)[np.searchsorted(steps.high, seen, "right")]
    assert cdf == pytest.approx(optimize.isotonic_regression(failed).x, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_ranges_under_double_truncation_reach_the_maximum(seed):
    rng, values = np.random.default_rng(seed), np.arange(9)
    x = rng.integers(0, 9, 60)
    low, high = (np.clip(x + way * rng.integers(0, 2, 60), 0, 8) * 1.0 for way in (-1, 1))
    lower, upper = low - rng.integers(0, 5, 60), high + rng.integers(0, 5, 60)

    def loglik(at, mass):
        def within(a, b):
            return ((at >= a[:, None]) & (at <= b[:, None])) @ mass

        return np.log(within(low, high) / within(lower, upper)).sum()

    best = optimize.minimize(lambda w: -loglik(values, special.softmax(w)), np.zeros(9))
    steps = nonparametric(low, high, window=(lower, upper))
    assert loglik((steps.low + steps.high) / 2, steps.mass) > -best.fun - 1e-6
