"""Pictures of results. Drawing one needs matplotlib: ``pip install "thetahat[plot]"``.

Each function takes a result and ``ax=``, and returns the Axes, or an array of them for several panels.
None shows its figure or changes matplotlib's settings.
"""

from .diagnostics import fit
from .extremes import return_levels
from .pairs import corner
from .paper import probability
from .posteriors import posterior
from .profiles import profile
from .ranking import compare
from .risks import risk

__all__ = ["compare", "corner", "fit", "posterior", "probability", "profile", "return_levels", "risk"]
