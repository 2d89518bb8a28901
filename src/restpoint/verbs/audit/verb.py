"""The verb `audit`, and its results for a log or for code that was only partly probed."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack, cast

import pandas as pd
import xarray as xr

from restpoint.core.errors import InputError
from restpoint.jobs.executor import Executor
from restpoint.logs.options import LogKeywords, LogLike, LogOptions
from restpoint.results.base import Results
from restpoint.results.policies import with_given_policies
from restpoint.study.files import StudyLike, load_market, load_study
from restpoint.study.study import Study
from restpoint.verbs.audit.controls import Controls
from restpoint.verbs.audit.evidence.functions import names_code
from restpoint.verbs.audit.findings import check_market, describe_audit
from restpoint.verbs.audit.given import given_runs
from restpoint.verbs.saving import Datasets, Folder, Overrides, carry_out
from restpoint.verbs.simulate.simulator import Simulator
from restpoint.verbs.simulate.verb import SimulationResults


class EvidenceResults(Results):
    @property
    def verdict(self) -> str:
        """One of the audit's grades, or "not-identified"."""
        return str(self.evidence.attrs["verdict"])

    @property
    def evidence(self) -> xr.Dataset:
        """The range of each figure behind the verdict."""
        return self.datasets["evidence"]

    @property
    def estimates(self) -> pd.DataFrame:
        """Each firm's likeliest price after each history that was seen, with its uncertainty."""
        return self.table("estimates")

    @property
    def needed(self) -> pd.DataFrame:
        """The deviations that the verdict needs, and how often each was seen."""
        return self.table("needed")

    @property
    def responses(self) -> xr.Dataset | None:
        """The event study of a log."""
        return self.datasets.get("responses")


def audit(
    study: StudyLike,
    overrides: Overrides = None,
    *,
    log: LogLike | None = None,
    firms: Sequence[str] | str | None = None,
    policy: Any = None,
    budget: int | None = None,
    answers: Folder = None,
    controls: bool = False,
    out: Folder = None,
    workers: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
    **reading: Unpack[LogKeywords],
) -> Any:
    """Simulate, and say whether each run's outcome is collusion or only high prices.

    With `log`, a file or a pandas table, the firms in it are audited instead; `firms` gives their
    order, and the keywords in `reading` name its columns. With `policy`, the audit is of a file or
    an array of policies, or of pricing code: a function, "FILE.py:NAME", or a list with one for
    each firm. Code is called at most `budget` times, and the file `answers` keeps what it returns.
    `controls` also plays the study without memory, without patience, and with firms trained apart.

    It gives `SimulationResults` where whole policies are known, and otherwise `EvidenceResults`.
    """
    executor, options = Executor(workers, device, scheduler), LogOptions(**reading)
    if isinstance(policy, list) and len(policy) == 1 and isinstance(policy[0], str):
        policy = policy[0]
    is_code = names_code(policy)
    _check_choices(
        log,
        policy,
        controls,
        options.given() | {"firms": firms},
        {} if is_code else {"budget": budget, "answers": answers},
    )
    if log is None and not is_code:
        return _audit_runs(load_study(study, overrides), policy, controls, out, executor)
    from restpoint.verbs.audit.evidence.sources import function_case, log_case

    study = load_market(study, overrides)
    case = (
        function_case(study, policy, budget, answers)
        if log is None
        else log_case(study, log, firms, options)
    )

    def amend(record: str) -> str:
        return json.dumps(json.loads(record) | case.record, default=str)

    found = carry_out(Results, study, out, case.compute, executor, amend)
    return (EvidenceResults if "evidence" in found.datasets else SimulationResults)(found.datasets)


def _check_choices(
    log: Any, policy: Any, controls: bool, for_logs: Mapping[str, Any], unused: Mapping[str, Any]
) -> None:
    if log is not None and policy is not None:
        raise InputError("log", "cannot be combined with `policy`. Audit one at a time.")
    if controls and (log is not None or policy is not None):
        raise InputError(
            "controls", "need the learners, so they do not go with given policies or a log."
        )
    if (
        isinstance(policy, list)
        and not names_code(policy)
        and any(isinstance(own, str) for own in policy)
    ):
        raise InputError(
            "policy", "takes one file of policies, or one function for each firm.", policy
        )
    for name, value in for_logs.items() if log is None else ():
        if value is not None:
            raise InputError(name, "applies only with a log. Give --log, or remove it.", value)
    for name, value in unused.items():
        if value is not None:
            raise InputError(
                name, "applies only with pricing code. Give --policy FILE.py:NAME.", value
            )


def _audit_runs(
    study: Study, policy: Any, controls: bool, out: Folder, executor: Executor
) -> SimulationResults:
    check_market(evaluator := study.evaluator(audited=True))
    given = None if policy is None else given_runs(evaluator, policy)
    simulator = Simulator(study, executor, "runs", rematches=controls) if given is None else None
    others = Controls(study, executor) if controls else None

    def compute() -> Datasets:
        datasets = simulator.datasets(evaluator) if simulator else {"runs": cast(xr.Dataset, given)}
        datasets |= describe_audit(evaluator, datasets["runs"], executor.workers)
        if others and "audit" in datasets:
            datasets |= others.datasets(evaluator, datasets["runs"], datasets["audit"])
        return datasets | evaluator.market()

    amend = str if given is None else partial(with_given_policies, runs=given)
    return carry_out(SimulationResults, study, out, compute, executor, amend)
