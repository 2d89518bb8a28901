"""The engine, with toy games and learners, and the compiler under it."""

import math
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from helpers import UNTRACED
from numba.core.errors import TypingError
from scipy import stats

import restpoint
from restpoint.core import compiler
from restpoint.core.compiler import compile_for_each
from restpoint.core.records import new_records
from restpoint.engine.driver import play
from restpoint.engine.matchup import Matchup
from restpoint.engine.parts import Arena, Hook, Program, Status, turn_fields
from restpoint.engine.random import STREAM, normal, uniform


def take_turns(world):
    """Players move in turn, each seeing the other's last action and earning its own."""
    for player in range(2):
        world.payoffs[player] = world.actions[player]
        world.observed[player] = world.actions[1 - player]
        world.moving[player] = 1 - world.moving[player]


def first_turn(world):
    world.moving[0] = 1


def nothing(me):
    pass


def one_more(me, observed, period):
    return observed + 1


def tally(me, period, observed, action, payoff, next_state, past, world):
    me.policy[0] += payoff
    me.policy[1] = world.actions[0] + world.actions[1]
    past[period - 1] = action


def turn_taking(hook=None):
    fields = turn_fields(np.array([1.0, 0.5]))
    layout = [(name, values.dtype, values.shape) for name, values in fields.items()]
    arena = Arena(2, np.int64, (2,), layout, fields, first_turn, take_turns, takes_turns=True)
    program = Program([], {}, nothing, one_more, tally, ("past", "world"), 10, hook)
    return Matchup(arena, [program, program])


def test_players_have_their_own_observations_and_turns():
    played = play(turn_taking(), runs=1, periods=5, seed=0)
    # The standing actions are (1, 0), (1, 2), (3, 2), (3, 4), (5, 4). Each learns before it moves.
    assert played.paths[0, -1].tolist() == [[1 + 1 + 3 + 3, 7], [2 + 1 + 4 + 2, 9]]


def test_a_hook_sees_and_changes_the_batch_between_blocks():
    calls = []

    def reset(memories, histories, period):
        first_player = len(calls) % 2 == 0
        calls.append((period, len(memories), histories[0, period - (1 if first_player else 2)]))
        memories["policy"] = 0

    played = play(turn_taking(Hook(4, reset)), runs=3, periods=10, seed=0, workers=1)
    assert calls == [(4, 3, 3), (4, 3, 2), (8, 3, 7), (8, 3, 6)]
    assert played.paths[:, -1, :, 0].tolist() == [[9 + 9, 8 + 4]] * 3


def test_a_run_that_diverges_spoils_no_other():
    def start(me):
        me.policy[0] = math.nan if uniform(me) < 0.3 else 0.0

    table = turn_taking()
    unlucky = Program([], {}, start, one_more, tally, ("past", "world"), 10)
    played = play(Matchup(table.arena, [unlucky, table.programs[1]]), runs=40, periods=4, seed=0)
    diverged = played.status == Status.DIVERGED
    assert 0 < diverged.sum() < 40
    assert (played.paths[~diverged, -1] == [[8, 7], [3, 5]]).all()


def test_a_run_is_the_same_in_one_block_or_many():
    study = restpoint.load_study("collusion")
    model = study.game.model
    table = Matchup(model.arena(), [study.learner.program(model, i, 5000) for i in (0, 1)])
    kernel, whole, pieces = (
        table.kernel,
        table.new_batch(3, range(2)),
        table.new_batch(3, range(2)),
    )
    kernel(*whole, 5000)
    for until in (0, 1, 2, 77, 4999, 5000):
        kernel(*pieces, until)
    np.testing.assert_array_equal(whole[0]["player1"]["policy"], pieces[0]["player1"]["policy"])


def test_payoff_noise_and_transitions_have_the_stated_law():
    changes = {"learner.kind": "best-response", "learner.start": [2.9, 3.3]}
    study = restpoint.load_study("collusion", changes)
    model = study.game.model
    table = Matchup(model.arena(), [study.learner.program(model, i, 1) for i in (0, 1)])
    runs, histories = table.new_batch(0, range(20_000))
    table.kernel(runs, histories, 1)
    calm = runs["world"][runs["world"]["actions"][:, 0] == 2.9]
    assert len(calm) == pytest.approx(10_000, abs=300)
    assert calm["observed"].mean() == pytest.approx(stats.logistic.cdf(-0.2 / 0.3), abs=0.015)
    shocks = (calm["payoffs"] - 2.9 * 3.2) / (1.8138 * 0.3 * 2.9)
    assert stats.kstest(shocks.ravel(), "norm").pvalue > 0.001
    assert abs(np.corrcoef(shocks.T)[0, 1]) < 0.04


def test_random_streams():
    def draw(me):
        for k in range(len(me.uniforms)):
            me.uniforms[k] = uniform(me)
        for k in range(len(me.normals)):
            me.normals[k] = normal(me)

    layout = [*STREAM, ("uniforms", np.float64, (100_000,)), ("normals", np.float64, (100_000,))]
    records = new_records(1, layout, {"stream": 1234567})
    compile_for_each(draw, records)(records)
    # SplitMix64's published first outputs for the seed 1234567.
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert records["uniforms"][0, :3].tolist() == [(bits >> 11) / 2**53 for bits in published]
    assert stats.kstest(records["uniforms"][0], "uniform").pvalue > 0.001
    assert stats.kstest(records["normals"][0], "norm").pvalue > 0.001


def test_a_step_that_allocates_does_not_compile():
    def wasteful(me):
        me.total = np.ones(3).sum()

    with pytest.raises(TypingError, match="function empty"):
        compile_for_each(wasteful, new_records(1, [("total", np.float64)], {}))


def test_editing_a_step_that_another_calls_compiles_anew():
    def adding(amount):
        def inner():
            return amount

        def step(me):
            me.total += inner()

        return step

    records = new_records(1, [("total", np.float64)], {})
    for amount in (1.0, 10.0):
        compile_for_each(adding(amount), records)(records)
    assert records["total"] == 11


@pytest.mark.slow
def test_kernels_cached_by_different_processes_do_not_share_code(tmp_path):
    script = tmp_path / "sums.py"
    script.write_text(
        textwrap.dedent("""
            import sys
            import numpy as np
            from restpoint.core.compiler import compile_for_each
            from restpoint.core.records import new_records

            def count(me, depth):
                for k in range(len(me.parts)):
                    for j in range(depth):
                        me.total += np.sin(me.parts[k] + j) + np.cos(me.parts[k] * j) ** 0.5 * 0

            def step(me):
                count(me, 1)
                count(me, int(me.parts[0]) - 1)

            for size in map(int, sys.argv[1:]):
                layout = [("parts", np.float64, (size,)), ("total", np.float64)]
                records = new_records(1, layout, {"parts": 1.0})
                compile_for_each(step, records)(records)
                print(round(records["total"][0] / np.sin(1)))
        """)
    )

    def totals(*sizes):
        environment = os.environ | {"RESTPOINT_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, script, *sizes]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert totals("30") + totals("50") == totals("30", "50") == ["30", "50"]


def test_numbers_in_a_study_compile_nothing():
    small = {"simulation.runs": 2, "simulation.periods": 100}
    restpoint.run("collusion", UNTRACED | small)
    before = set(compiler._kernels)
    numbers = {
        "game.parameters.noise": 0.05,
        "game.discount": 0.5,
        "game.actions.q1": [1, 5],
        "learner.exploration": 0.4,
        "learner.step": {"power": 0.9},
        "simulation.periods": 300,
    }
    restpoint.run("collusion", UNTRACED | small | numbers)
    assert set(compiler._kernels) == before
