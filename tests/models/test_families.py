"""One conformance kit for every family, against textbook formulas in mpmath and against scipy."""

from functools import cache, cached_property
from itertools import product
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from textbook import KIT, mp, shifted

import thetahat as th
from thetahat.models.families import FAMILIES
from thetahat.models.functions import OF_A_PROBABILITY, OF_A_VALUE, Functions
from thetahat.models.slots import Threshold, Trials
from thetahat.symbolic.derivatives import jet
from thetahat.symbolic.primitive import symbol
from thetahat.symbolic.source import compile_values

EPS, TINY = np.finfo(float).eps, np.finfo(float).tiny
STEP = mp.mpf(10) ** -18
TAILS = (1e-200, 1e-30, 1e-8, 0.01, 0.3, 0.5)


class Case:
    """A family at one set of values. Its truths take x and any other values of the arguments."""

    def __init__(self, family, values):
        self.family, self.entry = family, KIT[family]
        self.names = self.entry.names.split()
        self.has_threshold = len(values) > len(self.names)
        self.arguments = dict(zip([*self.names, "loc"], values, strict=False))
        self.values = tuple(map(mp.mpf, values))
        self.model = getattr(th, family)(**self.arguments)
        self.discrete = self.model.discrete
        self.lower, self.upper = self.support(self.values)
        self.origin = abs(self.arguments.get("mean" if family == "PearsonIII" else "loc", 0))

    def __repr__(self):
        return repr(self.model).replace(" ", "")

    def split(self, values):
        values = values or self.values
        return (values[-1], values[:-1]) if self.has_threshold else (mp.zero, values)

    def support(self, values):
        origin, rest = self.split(values)
        return [origin + end for end in self.entry.support(*rest)]

    def logpdf(self, x, values=None):
        origin, rest = self.split(values)
        return mp.log(self.entry.density(mp.mpf(x) - origin, *rest))

    def log_tails(self, x, values=None):
        return _log_tails(self, mp.mpf(x), values or self.values)

    def logcdf(self, x, values=None):
        return self.log_tails(x, values)[0]

    def logsf(self, x, values=None):
        return self.log_tails(x, values)[1]

    def log_between(self, low, high, values=None):
        (a, b), (c, d) = self.log_tails(low, values), self.log_tails(high, values)
        return mp.log(mp.exp(c) - mp.exp(a) if c < b else mp.exp(b) - mp.exp(d))

    def mean(self, values=None):
        origin, rest = self.split(values)
        return origin + self.entry.raw_moment(1, *rest)

    def central_moment(self, order):
        rest = self.split(None)[1]
        return shifted(order, -self.entry.raw_moment(1, *rest), 1, lambda k: self.entry.raw_moment(k, *rest))

    def rounding(self, x):
        """How far rounding may move x on its way into a formula."""
        return 0 if self.discrete else 8 * EPS * (abs(x) + self.origin)

    def inside(self, x):
        if self.discrete:
            return self.lower <= x <= self.upper
        margin = 1e4 * self.rounding(x) + 1e-290
        return bool(np.isfinite(x)) and self.lower + margin < x < self.upper - margin

    def points(self, tails=TAILS):
        spread = {*self.model.quantile(tails), *self.model.isf(tails)}
        return [float(x) for x in sorted(spread) if self.inside(x)]

    @cached_property
    def spread(self):
        return max(self.model.isf(0.25) - self.model.quantile(0.25), self.discrete)

    @cached_property
    def scipy(self):
        return self.entry.scipy(*(self.arguments[name] for name in self.names))

    @cached_property
    def free(self):
        """The position of each argument that can be estimated, and whether its reciprocal is what varies."""
        slots = {slot.name: slot for slot in self.model.slots}
        listed = enumerate(slots[name] for name in self.arguments)
        return {i: bool(slot.limit) for i, slot in listed if not isinstance(slot, Trials)}

    @cached_property
    def coordinates(self):
        return [1 / v if self.free.get(i) else v for i, v in enumerate(self.values)]

    def moved(self, changes):
        values = list(self.values)
        for (i, reciprocal), change in zip(self.free.items(), changes, strict=True):
            if change:
                value = self.coordinates[i] + change
                values[i] = 1 / value if reciprocal else value
        return tuple(values)

    @cached_property
    def steps(self):
        units = {"shape": self.family in ("GEV", "GPD"), "df": 1, "size": 1, "q": 1, "skew": 1}
        least = [units.get(name, 0) for name in self.arguments]
        sizes = [
            min(v, 1 - v) if name == "p" else v
            for name, v in zip(self.arguments, self.coordinates, strict=True)
        ]
        return [(max(abs(sizes[i]), least[i]) or self.spread) * STEP for i in self.free]

    def derivatives(self, function):
        return forward_differences(lambda changes: function(self.moved(changes)), self.steps)

    @cached_property
    def scores(self):
        """The usual size of each score, which is the unit that a derivative's error is measured in."""
        weights = dict.fromkeys(self.points((0.1, 0.3)), 1.0)
        if self.discrete and len(weights) == 1:
            # Where one count is nearly certain, its rare neighbours hold the information.
            rare = [x for x in np.arange(-2, 3) + min(weights) if self.inside(x)]
            weights = {x: float(mp.exp(self.logpdf(x) / 2)) for x in rare}
        gradients = [w * self.derivatives(lambda v, x=x: self.logpdf(x, v))[1] for x, w in weights.items()]
        return np.abs(gradients).max(axis=0)

    def smooth_at(self, x):
        """Whether x is clear of any end of the support that moves with the parameters."""
        ends = zip(self.support(self.values), self.support(self.moved(self.steps)), strict=True)
        clear = all(abs(x - end) > 1e-9 * (abs(x) + self.spread) for end, moved in ends if end != moved)
        return clear and self.inside(x) and not self.overflows(x, 4)

    def overflows(self, x, power):
        """The limit that `test_known_limits` records."""
        return self.family in ("Cauchy", "StudentT") and abs(x) > 1e300 ** (1 / power) * self.values[-1]


@cache
def _log_tails(case, x, values):
    lower, upper = case.support(values)
    if x < lower or (x == lower and not case.discrete):
        return -mp.inf, mp.zero
    if x >= upper:
        return mp.zero, -mp.inf
    origin, rest = case.split(values)
    below, above = case.entry.tails(x - origin, *rest)
    return (mp.log(below), mp.log1p(-below)) if below < above else (mp.log1p(-above), mp.log(above))


def forward_differences(function, steps, kind=float):
    """The value, gradient and Hessian. One-sided steps also serve a reciprocal that is zero."""

    @cache
    def at(*moves):
        return function([moves.count(i) * step for i, step in enumerate(steps)])

    span = range(len(steps))
    gradient = [(at(i) - at()) / steps[i] for i in span]
    hessian = [
        [(at(*sorted((i, j))) - at(i) - at(j) + at()) / (steps[i] * steps[j]) for j in span] for i in span
    ]
    return float(at()), np.array(gradient, kind), np.array(hessian, kind)


@cache
def _kernel(family, names, free, method, count):
    structure = getattr(th, family)(**{name: name for name in names}).structure
    inputs, points = [symbol(name) for name in names], [symbol(f"point {i}") for i in range(count)]
    slots = {name: 1 / inputs[i] if (i, True) in free else inputs[i] for i, name in enumerate(names)}
    expression = getattr(Functions(structure, structure.standard(slots)), method)(*points)
    return compile_values(jet(expression, [inputs[i] for i, _ in free]), [*points, *inputs], points)


def derived(case, method, *points):
    """The library's value, gradient and Hessian, which must be the same from scalars and from arrays."""
    kernel = _kernel(case.family, tuple(case.arguments), tuple(case.free.items()), method, len(points))
    inputs, size = np.array([*points, *case.coordinates], float), len(case.free)
    with np.errstate(all="ignore"):
        scalars = np.array(kernel(*inputs), float)
        arrays = np.array([np.ravel(v)[-1] for v in kernel(*np.repeat(inputs[:, None], 2, axis=1))])
    for results in scalars, arrays:
        hessian = np.zeros((size, size))
        hessian[np.tril_indices(size)] = results[1 + size :]
        yield results[0], results[1 : 1 + size], hessian + np.tril(hessian, -1).T


def check_derivatives(case, method, points, truth, unit=1.0):
    _, gradient, hessian = truth
    sizes = case.scores * np.sqrt(unit) + np.sqrt(np.abs(np.diag(hessian)))
    for _, first, second in derived(case, method, *points):
        error = np.abs(first - gradient) / (np.abs(gradient) + unit * case.scores)
        assert error.max() < 1e-7, f"gradient of {method}{points}: {first} for {gradient}"
        error = np.abs(second - hessian) / (np.abs(hessian) + np.outer(sizes, sizes))
        assert error.max() < 1e-5, f"Hessian of {method}{points}: {second} for {hessian}"


CASES = [Case(family, values) for family, entry in KIT.items() for values in entry.sets]
every_case = pytest.mark.parametrize("case", CASES, ids=repr)
every_family = pytest.mark.parametrize("case", [Case(name, e.sets[0]) for name, e in KIT.items()], ids=repr)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_kit_covers_the_family(family):
    entry = KIT[family.__name__]
    assert getattr(th, family.__name__) is family
    assert [slot.name for slot in family.slots if not isinstance(slot, Threshold)] == entry.names.split()
    assert len(entry.forms(*entry.sets[0])) == len(family.forms)
    has_threshold = any(isinstance(slot, Threshold) for slot in family.slots)
    assert any(len(values) > len(entry.names.split()) for values in entry.sets) == has_threshold


# In these a shape has too little effect for its derivatives to stand above rounding, or scipy approximates.
EXTREME = [
    Case("NegativeBinomial", (1e-8, 1)),
    Case("SkewNormal", (0, 1, 1e4)),
    Case("InverseGaussian", (2, 1e7)),
    Case("InverseGaussian", (2, 1e-9)),
    Case("VonMises", (0, 400)),
    Case("PearsonIII", (0, 1, 0.003)),
]


@pytest.mark.parametrize("case", [*CASES, *EXTREME], ids=repr)
def test_density_tails_and_hazard(case):
    def log_hazard(x):
        return case.logpdf(x) - case.logsf(x - case.discrete)

    points, model = case.points(), case.model
    assert len(points) >= (1 if case.discrete else 5)
    truths = {"pdf": case.logpdf, "cdf": case.logcdf, "sf": case.logsf, "hazard": log_hazard}
    for (name, truth), (i, x) in product(truths.items(), enumerate(points)):
        if name in ("pdf", "hazard") and case.overflows(x, 2):
            continue
        exact = truth(x)
        # A tail near 1 keeps the digits of its logarithm; a density's logarithm passes through 0.
        size = abs(exact) + (name == "pdf") + (name == "hazard") * (1 + abs(case.logpdf(x)))
        moved = abs(truth(x + mp.mpf(case.rounding(x))) - exact) if mp.isfinite(exact) else 0
        allowed = float(1e-11 * size + moved) if mp.isfinite(exact) else 0
        if name != "hazard":
            logarithm = getattr(model, f"log{name}")
            for value in logarithm(x), logarithm(points)[i]:
                assert value == pytest.approx(float(exact), rel=0, abs=allowed + TINY), (name, x)
        expected = pytest.approx(float(mp.exp(exact)), rel=allowed + 4 * EPS, abs=TINY)
        assert getattr(model, name)(x) == expected, (name, x)


@pytest.mark.parametrize("case", [*CASES, *EXTREME], ids=repr)
def test_quantiles_cross_their_probability(case):
    for probability, upper in product((*TAILS, 0.9, 1 - 1e-12), (False, True)):
        x = (case.model.isf if upper else case.model.quantile)(probability)
        # The smaller tail is the sharper test.
        side = upper != (probability > 0.5)
        target = mp.log(min(mp.mpf(probability), 1 - mp.mpf(probability)))
        if np.isinf(x):
            assert case.log_tails(np.sign(x) * 1e300)[side] > target
            continue
        reach = mp.mpf(case.rounding(x) + 1e-13 * abs(x) + TINY)
        ends = (x - 1, x) if case.discrete else (x - reach, x + reach)
        low, high = sorted(case.log_tails(end)[side] for end in ends)
        # A count's tail, once rounded, must still lead back to that count.
        slack = -1e-11 * target + (2 * EPS / (1 - probability) if case.discrete else 0)
        assert low - slack <= target <= high + slack, (probability, upper, x)
    assert case.model.median() == case.model.quantile(0.5)


@every_case
def test_round_trips(case):
    model, x = case.model, np.array(case.points())
    for forward, back in (model.cdf, model.quantile), (model.sf, model.isf):
        probability = forward(x)
        kept = (probability > 1e-300) & (probability < 1 - 1e-6)
        slack = 0 if case.discrete else 1e-9 * case.spread
        assert_allclose(back(probability[kept]), x[kept], rtol=0 if case.discrete else 1e-9, atol=slack)


@every_case
def test_ends_of_the_support_and_beyond(case):
    model, lower, upper = case.model, float(case.lower), float(case.upper)
    assert_allclose(model.quantile([0, 1]), [lower, upper], rtol=4 * EPS)
    assert_allclose(model.isf([1, 0]), [lower, upper], rtol=4 * EPS)
    left = [-inf, *([] if lower == -inf else [lower - 1 - abs(lower), lower - 1e-9 * (1 + abs(lower))])]
    right = [inf, *([] if upper == inf else [upper + 1 + abs(upper), upper + 1e-9 * (1 + abs(upper))])]
    for points, below in (left, 0), (right, 1):
        for x in points, *points:
            if not model.circular:
                assert_array_equal(model.pdf(x), 0)
                assert_array_equal(model.logpdf(x), -inf)
            assert_array_equal(model.cdf(x), below)
            assert_array_equal(model.sf(x), 1 - below)
            assert_array_equal(model.logcdf(x), 0 if below else -inf)
            assert_array_equal(model.logsf(x), -inf if below else 0)
    assert model.circular or not model.hazard(left).any()
    first, last = model.quantile([0, 1])
    assert (model.cdf(last), model.sf(last)) == (1, 0)
    assert model.cdf(first) == pytest.approx(model.pdf(first) if case.discrete else 0, rel=1e-10, abs=0)
    for name in *OF_A_VALUE, *OF_A_PROBABILITY:
        assert np.isnan(getattr(model, name)(nan))
        assert np.isnan(getattr(model, name)([0.5, nan])[1])


@every_case
def test_tails_are_monotone_over_all_doubles(case):
    sizes = 10.0 ** np.arange(-300, 301, 12)
    x = np.concatenate([-sizes[::-1], [0], sizes])
    below, above = case.model.cdf(x), case.model.sf(x)
    assert_allclose(below + above, 1, rtol=1e-13)
    assert np.all(np.diff(below) >= -4 * EPS)
    assert np.all(case.model.pdf(x) >= 0)


@pytest.mark.parametrize(
    ("model", "x", "density"),
    [
        (th.Exponential(rate=2, loc=1), 1, 2),
        (th.Gamma(shape=1, rate=2), 0, 2),
        (th.Gamma(shape=0.5, rate=2), 0, inf),
        (th.Gamma(shape=3, rate=2), 0, 0),
        (th.Weibull(shape=1, scale=4), 0, 0.25),
        (th.Weibull(shape=0.5, scale=4), 0, inf),
        (th.Weibull(shape=3, scale=4), 0, 0),
        (th.LogNormal(meanlog=0, sdlog=1), 0, 0),
        (th.LogLogistic(shape=1, scale=4), 0, 0.25),
        (th.LogLogistic(shape=0.5, scale=4), 0, inf),
        (th.InverseGamma(shape=2, scale=4), 0, 0),
        (th.BirnbaumSaunders(shape=2, scale=4), 0, 0),
        (th.Rayleigh(scale=4), 0, 0),
        (th.Pareto(shape=2, scale=4), 4, 0.5),
        (th.Beta(a=1, b=3), [0, 1], [3, 0]),
        (th.Beta(a=0.5, b=1), [0, 1], [inf, 0.5]),
        (th.Uniform(low=1, high=5), [1, 5], 0.25),
        (th.GPD(scale=2, shape=-1), [0, 2], 0.5),
        (th.GPD(scale=2, shape=-0.5), [0, 4], [0.5, 0]),
        (th.GPD(scale=2, shape=-2), 1, inf),
        (th.GEV(loc=0, scale=2, shape=-1), 2, 0.5),
        (th.GEV(loc=0, scale=2, shape=0.5), -4, 0),
        (th.GEV(loc=0, scale=2, shape=-0.5), 4, 0),
    ],
    ids=repr,
)
def test_the_density_at_an_end_is_its_limit(model, x, density):
    assert_allclose(model.pdf(x), density, rtol=1e-13)


@pytest.mark.parametrize("case", [case for case in CASES if case.discrete], ids=repr)
def test_between_counts(case):
    x = np.array(case.points())
    assert_array_equal(case.model.pdf(x + 0.5), 0)
    assert_array_equal(case.model.logcdf(x + 0.5), case.model.logcdf(x))
    assert_array_equal(case.model.logsf(x + 0.5), case.model.logsf(x))


@pytest.mark.parametrize(
    ("model", "atom"),
    [
        (th.Bernoulli(p=0), 0),
        (th.Bernoulli(p=1), 1),
        (th.Binomial(p=0, trials=5), 0),
        (th.Binomial(p=1, trials=5), 5),
        (th.Binomial(p=0.3, trials=0), 0),
        (th.BetaBinomial(a=2, b=3, trials=0), 0),
        (th.Geometric(p=1), 0),
        (th.Poisson(rate=0), 0),
        (th.NegativeBinomial(mean=0, size=2), 0),
    ],
    ids=repr,
)
def test_a_count_that_is_certain(model, atom):
    x = np.arange(-1, 8)
    assert_allclose(model.pdf(x), x == atom, rtol=1e-14)
    assert_array_equal(model.cdf(x), x >= atom)
    assert_array_equal(model.sf(x), x < atom)
    assert_array_equal([model.quantile([1e-9, 0.5, 1 - 1e-9]), model.sample(3, rng=0)], atom)
    assert (model.mean(), model.mode(), model.var()) == (atom, atom, 0)
    assert central_moments(model, 4) == [0, 0, 0]


@pytest.mark.parametrize("trials", [1, 20, 10**9])
def test_beta_binomial_at_extreme_shapes(trials):
    for a, b in product(np.exp([-300, -40, 0.5, 20, 40, 300]), repeat=2):
        model = th.BetaBinomial(a=a, b=b, trials=trials)
        x = [0, 1, trials // 3, round(model.mean()), trials - 1, trials]
        with mp.workdps(400):
            shapes = mp.mpf(a), mp.mpf(b)
            rising = [
                (
                    mp.loggamma(s + k) - mp.loggamma(s)
                    for s, k in zip((*shapes, sum(shapes)), (j, trials - j, trials), strict=True)
                )
                for j in x
            ]
            exact = [
                float(mp.log(mp.binomial(trials, j)) + u + v - w)
                for j, (u, v, w) in zip(x, rising, strict=True)
            ]
        assert_allclose(model.logpdf(x), exact, rtol=1e-12, atol=1e-11, err_msg=repr(model))
        if trials == 20:
            assert_allclose(model.cdf(range(21)), model.pdf(range(21)).cumsum(), rtol=1e-11, atol=1e-290)


def central_moments(model, orders):
    structure = model.structure

    def derive():
        functions = Functions(structure, structure.standard())
        moments = [functions.central_moment(order) for order in range(2, orders + 1)]
        return compile_values(moments, [structure.symbols[name] for name in model.params])

    with np.errstate(all="ignore"):
        return list(structure.keep(("test moments", orders), derive)(*model.params.values()))


@every_case
def test_moments(case):
    model, variance = case.model, float(case.central_moment(2))
    assert_allclose(model.mean(), float(case.mean()), rtol=1e-12)
    assert_allclose([model.var(), model.sd() ** 2], variance, rtol=1e-10)
    for order, value in enumerate(central_moments(model, case.entry.orders), start=2):
        unit = variance ** (order / 2) if np.isfinite(variance) and order % 2 else 0
        truth = float(case.central_moment(order))
        assert_allclose(
            value, truth, rtol=1e-10 if order < 4 else 1e-7, atol=1e-10 * unit, err_msg=f"{order}"
        )


@every_case
def test_the_mode_is_highest(case):
    mode, step = case.model.mode(), 1 if case.discrete else 1e-5 * case.spread
    assert float(case.lower) <= mode <= float(case.upper)
    if case.inside(mode):
        rivals = [x for x in (mode - step, mode + step, *case.points()) if case.inside(x)]
        assert case.logpdf(mode) >= max(map(case.logpdf, rivals)) - 1e-25
    else:
        assert min(abs(mode - case.lower), abs(mode - case.upper)) <= case.rounding(mode)
        heights = [case.logpdf(x) for x in case.points()]
        nearest = heights[0] if mode < case.model.median() else heights[-1]
        assert nearest >= max(heights) - 1e-25


@every_case
@pytest.mark.parametrize("method", ["log_density_inside", "logcdf", "logsf"])
def test_derivatives_at_a_value(case, method):
    truth = getattr(case, method.replace("log_density_inside", "logpdf"))
    for x in case.points((1e-30, 1e-4, 0.3)):
        if mp.isfinite(truth(x)) and case.smooth_at(x):
            check_derivatives(case, method, (x,), case.derivatives(lambda v, x=x: truth(x, v)))


def intervals(case):
    far_left, left, centre = case.model.quantile([1e-30, 1e-4, 0.3])
    far_right, right, shoulder = case.model.isf([1e-30, 1e-3, 0.3])
    pairs = [(centre, shoulder), (left, right), (far_left, left), (right, far_right)]
    if case.discrete:
        return {
            (low - 1, high)
            for low, high in [
                *pairs,
                (centre, centre + case.spread // 1000),
                (far_right, far_right + case.spread // 1000),
            ]
        }
    # Widths as shares of the tail, on both sides of the change to quadrature.
    for x, share in product((centre, right), (1e-9, 9e-4, 2e-3)):
        if case.inside(x):
            pairs.append((x, x + share * float(mp.exp(min(case.log_tails(x)) - case.logpdf(x)))))
    return [(low, high) for low, high in pairs if low < high and case.smooth_at(low) and case.smooth_at(high)]


@every_case
def test_intervals_and_their_derivatives(case):
    for low, high in intervals(case):
        truth = case.derivatives(lambda v, ends=(low, high): case.log_between(*ends, v))
        for value, _, _ in derived(case, "log_between", low, high):
            assert value == pytest.approx(truth[0], rel=1e-8, abs=1e-8), (low, high)
        check_derivatives(case, "log_between", (low, high), truth)


@pytest.mark.parametrize("case", [case for case in CASES if not case.discrete], ids=repr)
def test_derivatives_of_quantiles(case):
    for probability in 1e-6, 0.3, 0.99:
        x = case.model.quantile(probability)
        if not case.smooth_at(x):
            continue
        # Implicit differentiation of logcdf(x, parameters) = log(probability).
        _, first, second = forward_differences(
            lambda changes, x=x: case.logcdf(x + changes[0], case.moved(changes[1:])),
            [abs(x) * STEP, *case.steps],
            object,
        )
        slopes = -first[1:] / first[0]
        paths = np.vstack([slopes, np.eye(len(slopes), dtype=int)])
        truth = x, slopes.astype(float), (-paths.T @ second @ paths / first[0]).astype(float)
        check_derivatives(case, "quantile", (probability,), truth, case.spread + abs(x - case.model.median()))


@pytest.mark.parametrize("case", [case for case in CASES if mp.isfinite(case.mean())], ids=repr)
def test_derivatives_of_the_mean(case):
    check_derivatives(case, "mean", (), case.derivatives(case.mean), unit=case.spread)


@every_case
def test_agreement_with_scipy(case):
    """Only the body of each distribution, to the accuracy of scipy's own formulas."""
    model, x = case.model, np.array(case.points((0.01, 0.3)))
    shift = case.arguments["loc"] if case.has_threshold else 0
    for frozen, origin in (case.scipy, shift), (model.to_scipy(), 0):
        density = frozen.pmf if case.discrete else frozen.pdf
        assert_allclose(model.pdf(x), density(x - origin), rtol=1e-6)
        assert_allclose(model.cdf(x), frozen.cdf(x - origin), rtol=1e-6)
        assert_allclose(model.sf(x), frozen.sf(x - origin), rtol=1e-6)
        assert_allclose(model.quantile([0.1, 0.7]), origin + frozen.ppf([0.1, 0.7]), rtol=1e-6)
    assert model.to_scipy().dist.name == case.scipy.dist.name


@every_case
def test_samples_follow_the_distribution(case):
    n = 20_000
    x = case.model.sample(n, rng=7)
    assert x.dtype == (np.int64 if case.discrete else np.float64)
    assert float(case.lower) <= x.min() <= x.max() <= float(case.upper)
    for cut in case.points((0.01, 0.3, 0.5)):
        assert stats.binomtest(int((x <= cut).sum()), n, float(mp.exp(case.logcdf(cut)))).pvalue > 1e-4


@every_family
def test_shapes_and_seeds(case):
    model = case.model
    assert type(model.sample(rng=0)) is (int if case.discrete else float)
    assert [model.sample(size, rng=0).shape for size in (0, 1, (2, 3))] == [(0,), (1,), (2, 3)]
    assert_array_equal(model.sample(50, rng=3), model.sample(50, rng=np.random.default_rng(3)))
    assert not np.array_equal(model.sample(50, rng=3), model.sample(50, rng=4))
    for name in *OF_A_VALUE, *OF_A_PROBABILITY:
        method = getattr(model, name)
        assert type(method(0.5)) is float
        assert [method(np.full(shape, 0.5)).shape for shape in ((0,), (1,), (2, 3))] == [(0,), (1,), (2, 3)]


@every_family
def test_arrays_of_parameters_are_one_distribution_each(case):
    cases = [other for other in CASES if other.family == case.family and not other.has_threshold]
    batch = case.model.at(**{name: [other.arguments[name] for other in cases] for name in case.names})
    x = batch.quantile([[0.2], [0.9]])
    for name in "mean", "var", "median", "mode":
        assert_allclose(getattr(batch, name)(), [getattr(c.model, name)() for c in cases], rtol=1e-10)
    for name in "logpdf", "logcdf", "logsf":
        each = [getattr(other.model, name)(column) for other, column in zip(cases, x.T, strict=True)]
        assert_allclose(getattr(batch, name)(x).T, each, rtol=1e-10, atol=1e-14)
    assert batch.sample((4, len(cases)), rng=0).shape == (4, len(cases))


@pytest.mark.parametrize("case", [case for case in CASES if case.model.forms], ids=repr)
def test_other_parameterisations(case):
    family, x = type(case.model), np.array(case.points((0.01, 0.3)))
    forms = case.entry.forms(*(case.arguments[name] for name in case.names))
    for form, arguments in zip(family.forms, forms, strict=True):
        if not np.isfinite(list(arguments.values())).all():
            continue  # A heavy tail has no mean and sd to be named by.
        converted = form.from_standard(type("Standard", (), case.arguments))
        assert converted == pytest.approx({name: arguments[name] for name in converted}, rel=1e-7)
        if case.has_threshold:
            if not any(isinstance(slot, Threshold) for slot in form.slots):
                continue
            arguments["loc"] = case.arguments["loc"]
        model = family(**arguments)
        assert dict(model.params) == arguments
        assert_allclose(model.pdf(x), case.model.pdf(x), rtol=1e-6)
        assert_allclose(model.cdf(x), case.model.cdf(x), rtol=1e-6)
        assert_allclose([model.mean(), model.sd()], [case.model.mean(), case.model.sd()], rtol=1e-6)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the price of the fastest log-density")
@pytest.mark.parametrize(
    ("case", "x"),
    [
        pytest.param(Case("Cauchy", (0, 1)), 1e160, id="z**2 overflows in Cauchy"),
        pytest.param(Case("StudentT", (3, 0, 1)), 1e160, id="z**2 overflows in StudentT"),
        pytest.param(Case("Binomial", (0.4, 10**9)), 400_001_000, id="rounding grows with the successes"),
    ],
)
def test_known_limits(case, x):
    assert case.model.logpdf(x) == pytest.approx(float(case.logpdf(x)), rel=1e-11)
