"""A study's game and learners, as the engine plays them."""

from dataclasses import replace
from typing import Any

from restpoint.engine.matchup import Matchup
from restpoint.learners.tabular.changes import noting_changes
from restpoint.learners.tabular.frequencies import with_frequencies
from restpoint.learners.tabular.tallies import inspected
from restpoint.study.study import Study


def matchup_of(study: Study, periods: int, device: str = "cpu", inspects: bool = False) -> Matchup:
    """If it `inspects`, Q-learners keep what is needed to match their runs with the prediction."""
    model: Any = study.model
    learners, length = study.player_learners, study.simulation
    arena = with_frequencies(model, learners) if study.needs_dense else model.arena()
    programs = [learner.program(model, i, periods) for i, learner in enumerate(learners)]
    if study.has_q_learner or arena.snapshots:
        programs = [noting_changes(program, model) for program in programs]
    for i, program in enumerate(programs):
        if inspects and learners[i].is_greedy:
            programs[i] = inspected(program, model, periods)
        if device == "cuda" and program.hook and program.hook.on_gpu:
            programs[i] = replace(program, hook=replace(program.hook, call=program.hook.on_gpu))
    patience, earliest_stop = length.stop_when_unchanged_for, length.stop_no_earlier_than or 0
    return Matchup(arena, programs, patience, earliest_stop)
