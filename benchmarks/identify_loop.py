"""Whether `identify` and then `evolve --from` make a hidden robot walk better than the original gait does.

The yardstick is the same refinement on the robot's true description. The first robot is the unchanged one.
A score is the metres that the mock walks in 10 s, discounted as in evolution for a load over the budget.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadbot.analysis.identify import identify
from quadbot.evolve.defaults import make_settings
from quadbot.evolve.run import evolve
from quadbot.evolve.run.fitness import OVERLOAD_POWER
from quadbot.evolve.run_folder import CHAMPION
from quadbot.mock.config import Engine
from quadbot.model.errors import HardwareError, InputError
from quadbot.model.gait import Gait, load_gait
from quadbot.model.robot import Robot
from support.gaits import SHIPPED_GAIT
from support.hidden_robots import Walk, hidden_robots, record, walk_and_chirp, world_of

WALKS = 3  # of each gait, with the calibration and the floor's slope drawn anew


class Score(NamedTuple):
    score: float
    forward_m: float
    load: float

    def __str__(self) -> str:
        return f"{self.score:.2f} ({self.forward_m:.2f} m, {self.load:.0%})"


def scored(gait: Gait, truth: Robot, engine: Engine, seed: int) -> Score:
    walks = []
    for walk_seed in range(seed * 10, seed * 10 + WALKS):
        with tempfile.TemporaryDirectory() as folder:
            try:
                walks.append(
                    record(gait, world_of(truth, walk_seed), Path(folder) / "walk.mcap", engine, walk_seed)
                )
            except (HardwareError, InputError) as refusal:
                print(f"Robot {seed}: deploy refused a gait. {refusal}")
                walks.append(Walk(0.0, 0.0, True))
    forward_m, load, _ = np.array(walks).T
    scores = forward_m * np.maximum(load / truth.trial.load_budget, 1) ** -OVERLOAD_POWER
    return Score(scores.mean(), forward_m.mean(), load.mean())


def refined(robot: Robot, folder: Path, workers: int | None) -> Gait:
    evolve(make_settings(robot, start=SHIPPED_GAIT), folder, workers=workers, resume=True)
    return load_gait(folder / CHAMPION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=("ode", "mujoco"), default="mujoco", help="the mock's physics")
    parser.add_argument("--robots", type=int, default=8)
    parser.add_argument("--seed", type=int, default=9100, help="the first robot's")
    parser.add_argument("--out", type=Path, help="keep the logs and runs here, and use those that are there")
    parser.add_argument("--workers", type=int, help="evolution's threads (default: all cores)")
    options = parser.parse_args()
    gait, engine = load_gait(SHIPPED_GAIT), options.engine
    print("| Robot | Original | On the fit | On the truth | Gain | Share | Wall, s | Processor, s |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.out or Path(scratch)).mkdir(exist_ok=True)
        for seed, truth in hidden_robots(gait.contract.robot, options.seed, options.robots).items():
            logs = walk_and_chirp(gait, world_of(truth, seed), folder, engine, seed)
            wall_s, processor_s = time.monotonic(), time.process_time()
            on_fit = refined(identify(logs).robot, folder / f"{engine}-{seed}-fit", options.workers)
            times = f"{time.monotonic() - wall_s:.0f} | {time.process_time() - processor_s:.0f}"
            gaits = gait, on_fit, refined(truth, folder / f"{seed}-truth", options.workers)
            original, ours, best = (scored(each, truth, engine, seed) for each in gaits)
            gain, best_gain = (each.score / original.score - 1 for each in (ours, best))
            share = f"{gain / best_gain:.0%}" if best_gain > 0.1 else ""
            print(f"| {seed} | {original} | {ours} | {best} | {gain:+.0%} | {share} | {times} |", flush=True)


if __name__ == "__main__":
    main()
