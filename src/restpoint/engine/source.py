"""The text of the loop that plays a matchup, for the CPU and for CUDA."""

from collections.abc import Mapping, Sequence
from textwrap import indent

from restpoint.engine.parts import Arena, Program, Status

Shape = tuple[int, ...]

# A run cannot know when it will stop, so it notes its earnings each time that it has grown by a
# thirty-second. The oldest of the last four such marks lies 9% to 12% before its end.
MARKS, _MARK_SPACING = 4, 32

_ON_CPU = """\
def kernel(runs, histories, until):
    for index in range(len(runs)):
{run}
"""
_ON_GPU = """\
def kernel(runs, histories, due, snapshots, taken, budget, spread):
    index = cuda.grid(1) // spread
    if cuda.grid(1) % spread == 0 and index < len(runs):
        last = runs[index].period + budget
        while taken[index] < len(due):
            until = min(due[taken[index]], last)
{run}
            if world.status == 0 and period < due[taken[index]]:
                break
            snapshot = snapshots[index, taken[index]]
{copies}
            taken[index] += 1
"""
_RUN = """\
run = runs[index]
world = run.world
{bind}
if not run.started:
    run.started = True
    start(world)
{start}
period = run.period
while period < until and world.status == 0:
    # The stopping rule cannot be met before `stop`, so it costs nothing in between.
    stop = min(until, run.next_mark, max({changed} + run.patience, run.earliest_stop))
    while period < stop and world.status == 0:
        period += 1
{act}
        play(world)
        if world.status == 0:
{learn}
    if period == run.next_mark:
        oldest = run.mark_count % {marks}
        run.marked_periods[oldest] = period
        for player in range(len(world.earned)):
            run.marked_earnings[oldest, player] = world.earned[player]
        run.next_mark, run.mark_count = period + 1 + period // {spacing}, run.mark_count + 1
    if world.status == 0 and period >= max({changed} + run.patience, run.earliest_stop):
        world.status = {converged}
run.period, run.last_change = period, {changed}
"""
_BIND = """\
me{i} = run.player{i}
history{i} = histories[index, run.history_ends[{i}] : run.history_ends[{i} + 1]]
"""
_ACT = """\
state{i} = world.observed[{i}]
world.actions[{i}] = act{i}(me{i}, state{i}, period{world})
"""
_LEARN = """\
world.earned[{i}] += world.{earnings}[{i}] - world.payoff_level[{i}]
learn{i}(me{i}, period, state{i}, world.actions[{i}], world.payoffs[{i}], {next_state}{needs})
{afterwards}
"""
_ACT_IN_TURN = """\
if world.moving[{i}]:
    world.moved_in[{i}] = world.observed[{i}]
    world.round_payoffs[{i}], world.round_weights[{i}] = 0.0, 1.0
    world.actions[{i}] = act{i}(me{i}, world.observed[{i}], period{world})
"""
_LEARN_IN_TURN = """\
world.earned[{i}] += world.{earnings}[{i}] - world.payoff_level[{i}]
world.round_payoffs[{i}] += times(world.round_weights[{i}], world.payoffs[{i}])
world.round_weights[{i}] *= world.discount[{i}]
if world.moving[{i}] and world.moved_in[{i}] >= 0:
    state{i}, payoff{i} = world.moved_in[{i}], world.round_payoffs[{i}]
    learn{i}(me{i}, period, state{i}, world.actions[{i}], payoff{i}, {next_state}{needs})
    {afterwards}
"""
_DIVERGED = """\
if {can_diverge} and me{i}.diverged:
    world.status = {diverged}
"""
_NEEDS = {"past": ", history{i}", "policies": ", run.policies", "world": ", world"}


def cpu_source(arena: Arena, programs: Sequence[Program]) -> str:
    return _ON_CPU.format(run=_indented(_run(arena, programs), 2))


def gpu_source(
    arena: Arena, programs: Sequence[Program], recorded: Mapping[tuple[str, str], Shape]
) -> str:
    copies = "".join(
        _copying(f"snapshot.{owner}_{name}", f"run.{owner}.{name}", shape)
        for (owner, name), shape in recorded.items()
    )
    return _ON_GPU.format(run=_indented(_run(arena, programs), 3), copies=_indented(copies, 3))


def is_watched(programs: Sequence[Program]) -> bool:
    """Whether anyone reads the others' policies."""
    return any("policies" in program.needs for program in programs)


def _run(arena: Arena, programs: Sequence[Program]) -> str:
    def for_each(template: str, depth: int) -> str:
        filled = (_for_player(template, arena, i, program) for i, program in enumerate(programs))
        return _indented("".join(filled), depth)

    act, learn = (_ACT_IN_TURN, _LEARN_IN_TURN) if arena.takes_turns else (_ACT, _LEARN)
    if is_watched(programs):
        act = _copying("run.policies[{i}]", "me{i}.policy", arena.policy_shape) + act
    changed = [f"last_change{i}(me{i})" for i, own in enumerate(programs) if own.last_change]
    return _RUN.format(
        bind=for_each(_BIND, 0),
        start=for_each("start{i}(me{i}{world})\n", 1),
        act=for_each(act, 2),
        learn=for_each(learn + _DIVERGED, 3),
        changed=f"max(0, {', '.join(changed)})" if changed else "0",
        converged=int(Status.CONVERGED),
        marks=MARKS,
        spacing=_MARK_SPACING,
    )


def _for_player(template: str, arena: Arena, i: int, program: Program) -> str:
    world, observed = ", world" if program.informed else "", f"world.observed[{i}]"
    return template.format(
        i=i,
        world=world,
        earnings=arena.earnings,
        next_state=f"-1 if world.ended else {observed}" if arena.can_end else observed,
        needs="".join(_NEEDS[name] for name in program.needs).format(i=i) + world,
        afterwards=f"note_change{i}(me{i}, period, state{i})" if program.note_change else "",
        can_diverge=program.can_diverge,
        diverged=int(Status.DIVERGED),
    )


def _copying(target: str, source: str, shape: Shape) -> str:
    """Scalar loops, since CUDA has no assignment of arrays."""
    loops = [f"{'    ' * k}for k{k} in range({size}):\n" for k, size in enumerate(shape)]
    entry = f"[{', '.join(f'k{k}' for k in range(len(shape)))}]" if shape else ""
    return "".join(loops) + f"{'    ' * len(shape)}{target}{entry} = {source}{entry}\n"


def _indented(lines: str, depth: int) -> str:
    return indent(lines.rstrip(), "    " * depth)
