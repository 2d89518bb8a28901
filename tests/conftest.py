import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# Compiled kernels are kept between test runs, apart from the user's own.
os.environ.setdefault("RESTPOINT_CACHE", str(ROOT / ".pytest_cache" / "kernels"))

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the shared reference material is absent")
    return folder


@pytest.fixture(scope="session")
def collusion(tmp_path_factory):
    """The main job at its full size, and the folder that it wrote."""
    import restpoint

    folder = tmp_path_factory.mktemp("collusion")
    return restpoint.run("collusion", out=folder), folder
