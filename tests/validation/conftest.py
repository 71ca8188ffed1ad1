import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of real data sets, which their licences keep out of this repository."""
    folder = os.environ.get("THETAHAT_REFERENCE")
    if not folder or not (Path(folder) / "real.json").exists():
        pytest.skip("THETAHAT_REFERENCE does not name a folder with real.json")
    return Path(folder)
