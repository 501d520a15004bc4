"""A whole run: search, checkpoints and champion."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path

import msgspec

from quadbot.evolve.rising import rising_problem
from quadbot.evolve.run.champion import cppn_of, measured_gait
from quadbot.evolve.run.fitness import Fitness
from quadbot.evolve.run.scoring import Scorer, mean_distance_m
from quadbot.evolve.run.search import Search
from quadbot.evolve.run.verdict import verdict_worlds
from quadbot.evolve.run_folder import BESTS, CHECKPOINT, HISTORY, LINEAGE, LOGS, RunWriter, open_run
from quadbot.evolve.run_folder.checkpoint import RESTORE
from quadbot.evolve.run_folder.records import Generation, Result, history_line
from quadbot.evolve.settings import BUILT_IN_FITNESS, Settings
from quadbot.evolve.substrate import decoder_of
from quadbot.model.burden import overweight_warning
from quadbot.model.errors import InputError
from quadbot.model.schema import convert
from quadbot.robot.bus.period import check_period
from quadbot.sim.first_use import compile_engines
from quadbot.sim.trials import usable_cores

CHECKPOINT_INTERVAL_S = 3.0  # it decides only how much work a kill can lose, never the result

Observer = Callable[[Generation], None]


def evolve(
    settings: Settings,
    folder: str | Path,
    *,
    workers: int | None = None,
    resume: bool = False,
    fitness: Fitness | None = None,
    observer: Observer | None = None,
) -> Result:
    """Evolve a gait into `folder`, on all cores unless told otherwise. `observer` sees each generation."""
    if fitness:
        name = getattr(fitness, "__name__", type(fitness).__name__)
        # Its own worlds have no commands or floors, as a fitness function sees only the outcomes.
        task = "straight" if settings.task == "commands" else settings.task
        settings = msgspec.structs.replace(settings, fitness=name, task=task)
    settings = convert(msgspec.to_builtins(settings), Settings, "The settings")
    with open_run(Path(folder), settings, resume=resume) as run:
        return complete(run, workers=workers, fitness=fitness, observer=observer)


def complete(
    run: RunWriter,
    *,
    workers: int | None = None,
    fitness: Fitness | None = None,
    observer: Observer | None = None,
    on_warning: Callable[[str], None] = warnings.warn,
) -> Result:
    """Take an open run to its end."""
    if result := run.result():
        return result
    settings, workers = run.settings, workers or usable_cores()
    if settings.engine == "batch":
        compile_engines(workers)
    if run.generation == 0:
        robot = settings.robot
        problems = check_period(robot), overweight_warning(robot), rising_problem(settings, workers)
        for problem in filter(None, problems):
            on_warning(problem)
    search = advance(run, settings.generations, workers=workers, fitness=fitness, observer=observer)
    scorer, last = search.scorer, search.generation
    champion = search.judge.champion(search.leaders(settings.judging.shortlist), last)
    gait, controller, verdict = measured_gait(scorer, champion.controller, last, champion.generation)
    search_distance_m = verdict.distance_m
    if settings.engine != "ode":
        outcomes = scorer.run(
            controller, verdict_worlds(scorer, last), settings.engine, seconds=verdict.seconds
        )
        search_distance_m = mean_distance_m(outcomes)
    result = Result(
        generations=last,
        evaluations=last * settings.population,
        physics_steps=scorer.steps,
        ode_steps=scorer.ode_steps,
        champion_generation=champion.generation,
        verdict=verdict,
        search_distance_m=search_distance_m,
    )
    cppn = search.last_cppn if settings.is_direct(champion.generation) else champion.genome
    run.finish(gait, cppn_of(cppn, settings), result)
    return result


def advance(
    run: RunWriter,
    until_generation: int,
    *,
    workers: int | None = None,
    fitness: Fitness | None = None,
    observer: Observer | None = None,
) -> Search:
    """Take an open run as far as a generation, and store it."""
    if fitness is None and run.settings.fitness != BUILT_IN_FITNESS:
        raise InputError(
            f"{run.path} was evolved with the fitness function {run.settings.fitness!r:.60}. Resume it from "
            "Python: evolve(settings, folder, resume=True, fitness=...)."
        )
    search = _restored(run, Scorer(run.settings, fitness, workers or usable_cores()))
    unsaved = {name: bytearray() for name in LOGS}
    saved_at_s, decoder, columns = -CHECKPOINT_INTERVAL_S, decoder_of(run.settings), run.history_columns()
    while search.generation < until_generation:
        row = search.advance()
        unsaved[HISTORY] += history_line(row, columns)
        unsaved[LINEAGE] += search.stage.births()
        unsaved[BESTS] += decoder.to_stored(search.leaders(1)[0].controller).tobytes()
        if row.generation == until_generation or time.monotonic() - saved_at_s >= CHECKPOINT_INTERVAL_S:
            run.save(row.generation, *search.state(), {name: bytes(data) for name, data in unsaved.items()})
            unsaved, saved_at_s = {name: bytearray() for name in LOGS}, time.monotonic()
        if observer:
            observer(row)
    return search


def _restored(run: RunWriter, scorer: Scorer) -> Search:
    search = Search(scorer)
    if checkpoint := run.checkpoint:
        try:
            search.restore(run.generation, checkpoint.summary.search, checkpoint.arrays)
        except (ValueError, KeyError, TypeError, IndexError, msgspec.ValidationError) as error:
            raise InputError(f"{run.path / CHECKPOINT} is damaged: {error}. {RESTORE}") from error
    return search
