"""Times every verb and every learner, how they scale, and the peers that are installed.

    python benchmarks/everything.py [verbs] [learners] [scale] [peers] [--yardstick SCRIPT]

The yardstick is a script that prints the periods per second of a textbook loop.
"""

import argparse
import importlib
import logging
import os

PARTS = ("verbs", "learners", "scale", "peers")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--yardstick")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # so that one core means one
    logging.disable(logging.WARNING)
    for part in given.parts:
        importlib.import_module(part).main(*[given.yardstick] * (part == "learners"))
