"""Read each finished trial of a study: its learning curves, its lineage and its champion's walk in ODE."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from quadbot.analysis.gait_metrics import measure_gait
from quadbot.analysis.pose import with_footfalls
from quadbot.evolve.lineage import Birth, crossover_outcomes, mutation_effects
from quadbot.evolve.run_folder import CHAMPION, RunFolder
from quadbot.evolve.run_folder.records import Generation
from quadbot.evolve.study_plan import Study, Treatment
from quadbot.export.onnx_gait import read_controller
from quadbot.model.controller import Controllers
from quadbot.model.errors import InputError
from quadbot.model.gait import load_gait
from quadbot.model.robot import Robot
from quadbot.model.schema import Record
from quadbot.sim.trace import trace_trials
from quadbot.sim.trials import Ending, run_trials
from quadbot.sim.worlds import nominal_world

ODE_SAMPLES = 11  # how many evenly spaced generations have their best genome re-scored in ODE


class TrialRow(Record, frozen=True, kw_only=True):
    """A row of trials.csv. The champion scored best in ODE. The leader is the last generation's best."""

    treatment: str
    trial: int
    seed: int
    champion_ode_m: float
    champion_search_m: float
    # The rest are in the nominal world.
    leader_search_m: float
    leader_ode_m: float
    leader_search_ending: str
    champion_ending: str
    champion_seconds: float
    champion_gait: str
    coordination: float
    physics_steps: int
    champion_early_share: float  # of the verdict's trials


@dataclass(frozen=True)
class TrialResult:
    row: TrialRow
    champion: Controllers
    best_m: NDArray[np.float64]  # by generation, in the search's engine
    ode_m: NDArray[np.float64]  # the same genomes in ODE; NaN but for a few generations
    mutation_effects: NDArray[np.float32]
    mutation_generations: NDArray[np.int32]
    crossover_counts: NDArray[np.int64]  # [generation, outcome]


TrialsByTreatment = dict[str, list[TrialResult]]  # by treatment


def read_trials(study: Study, folder: Path, workers: int) -> TrialsByTreatment:
    numbers = range(1, study.trials + 1)
    with ThreadPoolExecutor(workers) as pool:
        return {
            treatment.name: list(
                pool.map(_read, [treatment] * study.trials, [folder] * study.trials, numbers)
            )
            for treatment in study.treatments
        }


def best_distances_m(trials: Sequence[TrialResult], in_ode: bool) -> NDArray[np.float64]:
    """[trial, generation]"""
    return np.array([trial.ode_m if in_ode else trial.best_m for trial in trials])


def walk_in_ode(robot: Robot, controller: Controllers) -> tuple[np.void, NDArray[np.void]]:
    """The outcome in the nominal world, and the ticks up to the trial's end."""
    (outcome,), (ticks,) = trace_trials(robot, controller, nominal_world(robot))
    return outcome, ticks[np.isfinite(ticks["angle_rad"]).all(axis=1)]


def _leader_in_search(run: RunFolder, last: Generation) -> tuple[float, Ending]:
    """In the paper's task these are the stored figures, since a chaotic trial does not repeat elsewhere."""
    settings = run.settings
    if run.checkpoint and settings.task == "paper" and not settings.worlds:
        arrays = run.checkpoint.arrays
        return last.best_distance_m, Ending(arrays["outcomes"][arrays["scores"].argmax(), 0]["ending"])
    trial = run_trials(
        settings.robot, run.bests()[-1:], nominal_world(settings.robot), engine=settings.engine
    )
    return float(trial["distance_m"][0, 0]), Ending(trial["ending"][0, 0])


def _read(treatment: Treatment, folder: Path, number: int) -> TrialResult:
    run = RunFolder(treatment.folder(folder, number))
    if (result := run.result()) is None or replace(run.settings, horizon=1) != replace(
        treatment.trial(number), horizon=1
    ):
        raise InputError(
            f"{run.path} is not finished. Continue with `quadbot study --out {folder} --resume`."
        )
    robot, history = run.settings.robot, run.history()
    births = run.births()[: run.settings.steady_after or None]  # steadying has other scores and operators
    champion = read_controller(load_gait(run.path / CHAMPION))
    outcome, ticks = walk_in_ode(robot, champion)
    metrics = measure_gait(robot, with_footfalls(robot, ticks))
    bests, ode_m = run.bests(), np.full(len(history), np.nan)
    leader_m, leader_ending = _leader_in_search(run, history[-1])
    sampled = np.linspace(0, len(history), ODE_SAMPLES).round().astype(int).clip(min=1) - 1
    different, places = np.unique(bests[sampled].view((np.void, bests.itemsize)), return_inverse=True)
    ode_m[sampled] = run_trials(robot, different.view(bests.dtype), nominal_world(robot))["distance_m"][
        places, 0
    ]
    row = TrialRow(
        treatment=treatment.name,
        trial=number,
        seed=run.settings.seed,
        champion_ode_m=result.verdict.distance_m,
        champion_search_m=result.search_distance_m,
        leader_search_m=leader_m,
        leader_ode_m=float(ode_m[-1]),
        leader_search_ending=leader_ending.name.lower(),
        champion_ending=Ending(outcome["ending"]).name.lower(),
        champion_seconds=float(outcome["seconds"]),
        champion_gait=metrics.name,
        coordination=metrics.coordination,
        physics_steps=result.physics_steps,
        champion_early_share=result.verdict.fall_rate,
    )
    return TrialResult(
        row=row,
        champion=champion,
        best_m=np.array([generation.best_distance_m for generation in history]),
        ode_m=ode_m,
        mutation_effects=mutation_effects(births),
        mutation_generations=(np.nonzero(births["kind"] == Birth.MUTATION)[0] + 1).astype(np.int32),
        crossover_counts=np.pad(crossover_outcomes(births), ((0, len(history) - len(births)), (0, 0))),
    )
