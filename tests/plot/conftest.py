import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure


@pytest.fixture(autouse=True)
def closed_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def line():
    """The x and y of the line whose label begins so."""

    def find(ax, label):
        (found,) = (each for each in ax.lines if each.get_label().startswith(label))
        return found.get_xydata().T

    return find
