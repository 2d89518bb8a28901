"""Each change's effects with their 95% intervals, and the changes' rank by what buyers gain.

An effect is the mean of the differences between samples with the same random numbers, and its
interval is Student's.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from restpoint.core.arrays import Array, Mask
from restpoint.study.study import Study
from restpoint.verbs.audit.verdict import overall
from restpoint.verbs.statics.remedies.samples import EFFECTS, Samples

_CRITERIA = ("consumer_surplus", "price", "earned_gain", "profit_gain")
_SAME = 1e-6  # as a share of the size of what is compared; rest points are found to less


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: Array) -> Estimate:
        from scipy.special import stdtrit

        if not len(known := samples[np.isfinite(samples)]):
            return cls(np.nan, np.nan, np.nan)
        mean, count = float(known.mean()), len(known)
        half = stdtrit(count - 1, 0.975) * known.std(ddof=1) / count**0.5 if count > 1 else np.nan
        return cls(mean, float(mean - half), float(mean + half))

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of 0, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)


def difference(first: Array, second: Array) -> Estimate:
    count = min(len(first), len(second))
    gaps, size = first[:count] - second[:count], np.abs(np.nan_to_num([*first, *second])).max()
    return Estimate.of(np.where(np.abs(gaps) <= _SAME * size, 0, gaps))


def better_sign(study: Study, name: str) -> int:
    """1 if more of this is better for those who trade with the firms, and otherwise -1."""
    is_sellers_revenue = name == "price" and getattr(study.game, "noun", "") == "bid"
    return 1 if name == "consumer_surplus" or is_sellers_revenue else -1


def criterion_of(samples: Iterable[Samples]) -> str:
    """The best measure of what buyers gain that every variant has; empty if there is none."""
    names = set.intersection(*({*own.values} for own in samples))
    return next((name for name in _CRITERIA if name in names), "")


def compared(
    study: Study, samples: Sequence[Samples], criterion: str
) -> tuple[list[dict[str, Any]], Mask]:
    """A cell for each variant, of which the first is the market as it is; and which pairs tie."""
    cells = [_cell(own, samples[0]) for own in samples]
    if not criterion:
        return cells, np.zeros((len(cells), len(cells)), dtype=bool)
    benefits = [better_sign(study, criterion) * own.values[criterion] for own in samples]
    effects = [difference(own, benefits[0]) for own in benefits]
    order = np.argsort([-effect.mean for effect in effects[1:]], kind="stable") + 1
    for rank, k in enumerate(order.tolist(), start=1):
        cells[k] |= {"rank": rank, "helps": effects[k].sign > 0, "backfires": effects[k].sign < 0}
    tied = np.array([[not difference(own, other).sign for other in benefits] for own in benefits])
    return cells, tied & ~np.eye(len(cells), dtype=bool)


def _cell(samples: Samples, usual: Samples) -> dict[str, Any]:
    judged = samples.verdicts[samples.verdicts != ""]
    cell = {
        "method": samples.method,
        "samples": int(np.isfinite(samples.values["payoff"]).sum()),
        "cut_off": samples.cut_off,
        "settled": samples.settled,
        "verdict": str(overall(judged)) if len(judged) else "",
        "moves_benchmarks": _moves_benchmarks(samples.benchmarks, usual.benchmarks),
        "rank": 0,
        "helps": False,
        "backfires": False,
    }
    for name in filter(samples.values.__contains__, EFFECTS):
        cell[f"expected_{name}"] = Estimate.of(samples.values[name]).mean
        if name in usual.values:
            change: Any = difference(samples.values[name], usual.values[name])
            change = np.clip(change, -1, 1).tolist() if name == "collusion" else change
            cell |= dict(
                zip((f"{name}_change{end}" for end in ("", "_low", "_high")), change, strict=True)
            )
    return cell


def _moves_benchmarks(own: Array, usual: Array) -> bool:
    if not (own.size and usual.size):
        return False
    return bool(np.abs(own - usual).max() > 1e-4 * np.ptp(usual))
