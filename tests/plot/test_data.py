"""The numbers that `fit` and `compare` draw."""

import numpy as np
import pytest
from scipy import stats

import thetahat as th


def bars(ax):
    return np.array([(bar.get_x(), bar.get_width(), bar.get_height()) for bar in ax.patches]).T


def test_four_panels_of_a_complete_sample(rng, line):
    x = np.sort(rng.normal(3, 2, 50))
    law, p = stats.norm(x.mean(), x.std()), (np.arange(50) + 0.5) / 50
    (density, cdf), (qq, pp) = th.plot.fit(th.fit("normal", x))
    left, width, height = bars(density)
    assert height == pytest.approx(np.histogram(x, len(left), density=True)[0])
    assert width.sum() == pytest.approx(np.ptp(x))
    for panel, function in (density, law.pdf), (cdf, law.cdf):
        at, drawn = line(panel, "Normal")
        assert drawn == pytest.approx(function(at))
    assert line(cdf, "Data")[1][3:-1:3] == pytest.approx(stats.ecdf(x).cdf.probabilities)
    assert line(qq, "Normal") == pytest.approx(np.array([law.ppf(p), x]))
    assert line(pp, "Normal") == pytest.approx(np.array([law.cdf(x), p]))


@pytest.mark.parametrize("sign", [1, -1])
def test_censoring_on_one_side(rng, ax, line, sign):
    life, limit = rng.normal(10, 3, (2, 90)).round()
    x, stopped = np.minimum(life, limit), life > limit
    fit = th.fit("normal", sign * x, **{"right_censored" if sign > 0 else "left_censored": stopped})
    cdf, events = stats.ecdf(stats.CensoredData.right_censored(x, stopped)).cdf, np.unique(x[~stopped])
    middle = (cdf.evaluate(events) + cdf.evaluate(events - 0.5)) / 2
    drawn = line(th.plot.fit(fit, kind="pp", ax=ax), "Normal")[1]
    assert (drawn if sign > 0 else 1 - drawn[::-1])[: len(middle)] == pytest.approx(middle)


def test_bars_leave_room_for_the_censored(ax):
    fit = th.fit("exponential", [1, 2, 4, 7.5, 9], right_censored=[0, 0, 0, 0, 1], counts=[1, 1, 1, 1, 6])
    _, width, height = bars(th.plot.fit(fit, ax=ax))
    assert width @ height == pytest.approx(0.4)
    assert "Data (Kaplan-Meier), 60.0% beyond the bars" in ax.get_legend_handles_labels()[1]


def test_binned_data_keep_their_bins(ax):
    fit = th.fit("gamma", low=[0, 10, 20, 40], high=[10, 20, 40, np.inf], counts=[10, 30, 40, 20])
    assert bars(th.plot.fit(fit, ax=ax)) == pytest.approx(
        np.array([[0, 10, 20], [10, 10, 20], [0.01, 0.03, 0.02]])
    )


def test_rounded_values_do_not_alias(ax):
    height = bars(th.plot.fit(th.fit("normal", np.arange(24) / 10, counts=[5] * 24), bins=7, ax=ax))[2]
    assert height == pytest.approx(1 / 2.4)


def test_truncated_counts(ax, line):
    fit = th.fit("poisson", [1, 2, 3, 5], counts=[10, 6, 3, 1], truncate=(1, None))
    left, _, height = bars(th.plot.fit(fit, ax=ax))
    assert (left + 0.5).tolist() == [1, 2, 3, 4, 5]
    assert height == pytest.approx([0.5, 0.3, 0.15, 0, 0.05])
    law, (k, mass) = stats.poisson(fit.params["rate"]), line(ax, "Poisson, truncated")
    assert mass == pytest.approx(law.pmf(k) / law.sf(0))


def test_a_censored_count_includes_its_limit(ax, line):
    fit = th.fit("poisson", [0, 1, 1, 2], right_censored=[0, 0, 1, 0])
    assert line(th.plot.fit(fit, kind="pp", ax=ax), "Poisson")[1] == pytest.approx([1 / 4, 5 / 8, 1])


def test_a_mass_at_zero_is_not_a_density(rng, line):
    x = np.r_[np.zeros(20), rng.exponential(size=60)]
    (density, _), (_, pp) = th.plot.fit(th.fit(th.ZeroInflated(th.Exponential()), x))
    _, width, height = bars(density)
    assert width @ height == pytest.approx(0.75)
    at, drawn = line(density, "ZeroInflated(Exponential) (25.0% at 0)")
    assert drawn[at > 0] == pytest.approx(0.75 * stats.expon(scale=x[20:].mean()).pdf(at[at > 0]))
    assert line(pp, "Zero")[:, 0] == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize("given", [None, {"z": 2}])
def test_residuals_of_a_regression(rng, ax, line, given):
    z = rng.normal(size=40)
    y = 1 + 2 * z + rng.normal(size=40)
    fit, straight = th.fit(th.Normal(mean="a + b*z", covariates=["z"]), y, data={"z": z}), np.polyfit(z, y, 1)
    left = np.sort(y - np.polyval(straight, z))
    drawn = th.plot.fit(fit, kind="qq", given=given, ax=ax).lines[0].get_ydata()
    assert drawn == pytest.approx(left + np.polyval(straight, 2) if given else left / left.std())


@pytest.mark.parametrize("given", [None, {"z": 0.5}])
def test_residuals_of_censored_truncated_counts_are_calibrated(rng, ax, given):
    z = rng.normal(size=6000)
    y = rng.poisson(np.exp(0.5 + z / 2))
    y, z = y[y > 0], z[y > 0]
    model = th.Poisson(rate="exp(a + b*z)", covariates=["z"])
    fit = th.fit(model, np.minimum(y, 5), right_censored=y >= 5, truncate=(1, None), data={"z": z})
    fitted, empirical = th.plot.fit(fit, kind="pp", given=given, ax=ax).lines[0].get_data()
    assert np.abs(fitted - empirical).max() < 0.025


def test_limits_for_each_row_recover_the_population(rng, ax):
    x, entry = rng.weibull(2, 6000), rng.uniform(-0.5, 1.5, 6000).clip(0)
    fit = th.fit("weibull", x[x > entry], truncate=(entry[x > entry], None))
    fitted, empirical = th.plot.fit(fit, kind="pp", ax=ax).lines[0].get_data()
    assert np.abs(fitted - empirical).max() < 0.03


def test_unconnected_limits_give_residuals(ax):
    x, entry = np.array([1, 6, 7, 8.0]), np.array([0, 4, 4, 4])
    fit = th.fit("exponential", x, truncate=(entry, None))
    drawn = th.plot.fit(fit, kind="qq", ax=ax).lines[0].get_ydata()
    assert drawn == pytest.approx(stats.norm.ppf(stats.expon(scale=2.5).cdf([1, 2, 3, 4])))
    with pytest.raises(th.ModelError, match="overlap too little"):
        th.plot.probability(fit)


def test_angles_are_drawn_about_their_mean(rng, ax):
    fitted, seen = (
        th.plot.fit(th.fit("vonmises", rng.vonmises(3, 4, 300)), kind="qq", ax=ax).lines[0].get_data()
    )
    assert np.abs(fitted - seen).mean() < 0.1


def test_one_group_is_drawn_from_its_own_rows(rng, ax):
    x = rng.normal(size=(2, 3, 20))
    drawn = th.plot.fit(th.fit("normal", x, axis=2), kind="qq", group=(1, 2), ax=ax).lines[0].get_ydata()
    assert drawn == pytest.approx(np.sort(x[1, 2]))


def test_compared_models_in_their_group(rng, ax, line):
    x, site = np.r_[rng.exponential(size=80), rng.normal(9, 1, 80)], ["a"] * 80 + ["b"] * 80
    th.plot.compare(th.compare(["exponential", "normal"], x, by=site), group="b", ax=ax)
    laws = stats.norm(x[80:].mean(), x[80:].std()), stats.expon(scale=x[80:].mean())
    delta = 2 * (laws[0].logpdf(x[80:]) - laws[1].logpdf(x[80:])).sum() - 2
    for law, label in zip(laws, ["normal (ΔAIC 0.0)", f"exponential (ΔAIC {delta:.1f})"], strict=True):
        at, drawn = line(ax, label)
        assert drawn == pytest.approx(law.pdf(at))
    assert ax.lines[0].get_label().startswith("normal")
