"""Simulated runs of one variant, from the start or from what the firms have already learnt."""

from functools import partial

from restpoint.engine.driver import play
from restpoint.engine.matchup import Matchup
from restpoint.engine.orders import Played, Prepare
from restpoint.learners.custom import explaining_rules
from restpoint.study.matchup import matchup_of
from restpoint.study.statics import Remedies
from restpoint.study.study import Study
from restpoint.verbs.played import describe_played
from restpoint.verbs.predict.q_learning.ladder import affordable
from restpoint.verbs.simulate.settling import settled
from restpoint.verbs.statics.remedies.imposing import Trained, keeping_what_is_learnt
from restpoint.verbs.statics.remedies.samples import Samples, audited

_RUNS = 100
_BUDGET, _NO_BUDGET = 0.15, 1e9  # for one variant, as a share of the ladder's


def length_of(study: Study, wanted: Remedies) -> tuple[int, int]:
    """The number of runs and their limit. Q-learners get fewer runs where each takes long."""
    runs, periods = (
        wanted.runs or min(_RUNS, max(study.simulation.runs, 2)),
        study.simulation.periods,
    )
    if study.has_q_learner:
        runs, periods = affordable(study, _NO_BUDGET if wanted.runs else _BUDGET, runs)
    return runs, wanted.periods or periods


def from_start(study: Study, wanted: Remedies, workers: int | None) -> Samples:
    runs, periods = length_of(study, wanted)
    return _simulated(study, matchup_of(study, periods), runs, periods, workers)[0]


def train(study: Study, wanted: Remedies, workers: int | None) -> tuple[Samples, Trained]:
    """The samples of `from_start`, and what the firms learnt in those runs."""
    runs, periods = length_of(study, wanted)
    matchup = keeping_what_is_learnt(study, matchup_of(study, periods), runs)
    samples, played = _simulated(study, matchup, runs, periods, workers)
    return samples, Trained(study, played)


def after_learning(
    study: Study, wanted: Remedies, trained: Trained, workers: int | None
) -> Samples:
    """The firms' exploration goes on from where it was, so a run may stop at any period."""
    runs, periods = length_of(study, wanted)
    usual = matchup_of(study, periods)
    matchup = Matchup(usual.arena, usual.programs, usual.patience)
    prepare = partial(trained.hand_over, study, matchup)
    return _simulated(
        study, matchup, min(runs, len(trained.played.periods)), periods, workers, prepare
    )[0]


def _simulated(
    study: Study,
    matchup: Matchup,
    runs: int,
    periods: int,
    workers: int | None,
    prepare: Prepare | None = None,
) -> tuple[Samples, Played]:
    evaluator = study.evaluator()
    with explaining_rules(study.player_learners):
        played = play(matchup, runs, periods, study.simulation.seed, workers, prepare)
    described = describe_played(study, evaluator, played)
    is_cut_off = (played.periods == periods) & (periods < study.simulation.periods)
    samples = audited(evaluator, described, workers, "simulated")._replace(
        cut_off=float(is_cut_off.mean()),
        settled=float(settled(study, evaluator, played, described.get("stationary")).mean()),
    )
    return samples, played
