"""Getting up and lying down on the mock: `table` from random poses, and random robots with new gaits."""

import argparse
import math
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

from quadbot.evolve import evolve, make_settings
from quadbot.model.gait import Gait, load_gait
from quadbot.robot.guards import body
from quadbot.robot.preflight import MAX_START_TILT_RAD
from quadbot.sim.engines import SCENE_ENGINES
from quadbot.sim.worlds import draw_worlds
from support.gaits import SHIPPED_GAIT
from support.random_robots import random_robot
from support.rising_trials import REFUSED, ROSE, ending, lying_poses, rise_and_walk

ON_ITS_SIDE_RAD = math.radians(30)
SHORT_JUDGING = {"verdict_worlds": 16, "final_worlds": 4, "shortlist_worlds": 8}


def from_poses(gait: Gait, poses: int, seed: int) -> tuple[Counter[str], int]:
    """The engines take turns. Also counts the poses that were left out, as too steep to count as lying."""
    robot, endings, steep = gait.contract.robot, Counter[str](), 0
    draws = [
        lying_poses(robot, seed + turn, name, ON_ITS_SIDE_RAD) for turn, name in enumerate(SCENE_ENGINES)
    ]
    while (number := endings.total()) < poses:
        engine, (world, tilt_rad) = SCENE_ENGINES[number % 2], next(draws[number % 2])
        if tilt_rad > MAX_START_TILT_RAD:
            steep += 1
            continue
        result = rise_and_walk(gait, 0.2, world=world, engine=engine, seed=seed + number)
        end = ending(gait, result)
        if end == REFUSED and body.tilt_rad(*result.truth.roll_pitch_yaw_rad[-1, :2]) > MAX_START_TILT_RAD:
            steep += 1  # it went on slumping while the mock started
            continue
        endings[end] += 1
        if end != ROSE:
            reason = result.refusal if end == REFUSED else result.outcome and result.outcome.stop.message
            print(
                f"Pose {number} in {engine}, tilted by {tilt_rad:.2f} rad: {end}. {reason!s:.70}", flush=True
            )
    return endings, steep


def new_robot(seed: int, generations: int, population: int, seconds: float) -> bool | None:
    """Whether it rose, walked and lay down in both engines, or None if its gait is refused."""
    robot, began_s = random_robot(seed), time.process_time()
    settings = make_settings(
        robot, seed=seed, generations=generations, population=population, judging=SHORT_JUDGING
    )
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as early:
        warnings.simplefilter("always", UserWarning)
        evolve(settings, Path(folder, "run"), workers=1)
        gait = load_gait(Path(folder, "run", "champion.onnx"))
    name = (
        f"{robot.name}, {robot.mass_kg:.1f} kg, legs of {robot.leg_length_m:.2f} m, {robot.servo.model}, "
        f"{time.process_time() - began_s:.0f} s of processor time{', warned at the start' * bool(early)}"
    )
    if refusal := gait.contract.refusal():
        print(f"{name}: refused, as {refusal:.110}", flush=True)
        return None
    world = draw_worlds(robot, 1, (seed, 1))
    results = [
        rise_and_walk(gait, seconds, world=world, engine=engine, seed=seed) for engine in SCENE_ENGINES
    ]
    ends = [ending(gait, result) for result in results]
    walks = (f"{end}, {result.truth.forward_m:.2f} m" for end, result in zip(ends, results, strict=True))
    print(f"{name}: {'; '.join(walks)}", flush=True)
    return set(ends) == {ROSE}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gait", type=Path, default=SHIPPED_GAIT)
    parser.add_argument("--poses", type=int, default=20, help="random poses of the gait's robot")
    parser.add_argument("--robots", type=int, default=4, help="random robots")
    parser.add_argument("--generations", type=int, default=40, help="of each robot's evolution")
    parser.add_argument("--population", type=int, default=64, help="of each robot's evolution")
    parser.add_argument("--seconds", type=float, default=4, help="length of each robot's walk")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    rows = []
    if options.poses:
        endings, steep = from_poses(load_gait(options.gait), options.poses, options.seed)
        figure = ", ".join(f"{number} {end}" for end, number in endings.most_common())
        left_out = f"{steep} more lay over 20 degrees from level"
        rows.append(f"| {options.poses} lying poses | {figure} ({left_out}) |")
    if options.robots:
        seeds = range(options.seed, options.seed + options.robots)
        ends = [new_robot(seed, options.generations, options.population, options.seconds) for seed in seeds]
        figure = f"{len(ends) - ends.count(None)} accepted, and {ends.count(True)} rose, walked and lay down"
        rows.append(f"| {options.robots} robots | {figure} |")
    print("| Measure | Figure |\n|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
