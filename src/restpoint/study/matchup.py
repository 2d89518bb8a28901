"""A study's game and learners, as the engine plays them."""

from dataclasses import replace
from typing import Any

from restpoint.engine.matchup import Matchup
from restpoint.learners.tabular.changes import noting_changes
from restpoint.learners.tabular.frequencies import with_frequencies
from restpoint.study.study import Study


def matchup_of(study: Study, periods: int, device: str = "cpu") -> Matchup:
    model: Any = study.model
    learners, length = study.player_learners, study.simulation
    is_fictitious = any(learner.needs_dense for learner in learners)
    arena = with_frequencies(model, learners) if is_fictitious else model.arena()
    programs = [learner.program(model, i, periods) for i, learner in enumerate(learners)]
    if study.has_q_learner or arena.snapshots:
        programs = [noting_changes(program, model) for program in programs]
    for i, program in enumerate(programs):
        if device == "cuda" and program.hook and program.hook.on_gpu:
            programs[i] = replace(program, hook=replace(program.hook, call=program.hook.on_gpu))
    patience, earliest_stop = length.stop_when_unchanged_for, length.stop_no_earlier_than or 0
    return Matchup(arena, programs, patience, earliest_stop)
