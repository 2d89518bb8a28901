import gc
import os
import pickle
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).parent.parent

# Compiled kernels are kept between test runs, apart from the user's own.
os.environ.setdefault("RESTPOINT_CACHE", str(ROOT / ".pytest_cache" / "kernels"))

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel

# Compiling is much of the suite's time. `.ci/run` also runs the main job at the default level.
os.environ.setdefault("NUMBA_OPT", "1")
gc.set_threshold(200_000)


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

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "collusion"
    kept = folder.with_suffix(".pickle")  # as computed, and not as saved, for the other workers
    with FileLock(folder.with_suffix(".lock")):
        if not kept.exists():
            kept.write_bytes(pickle.dumps(restpoint.run("collusion", out=folder).datasets))
    return restpoint.RunResults(pickle.loads(kept.read_bytes())), folder
