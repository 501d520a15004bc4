"""Choose how a robot gets up by trials in ODE, and judge that choice in fresh worlds and poses.

It has random numbers of its own, so it changes nothing else in a run.
"""

import math
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quadbot.evolve.rising.trial import can_lie_so, failure_of, lying_robot, roll_pitch_rad
from quadbot.evolve.settings import Settings
from quadbot.model.errors import HardwareError
from quadbot.model.gait.rise import MAX_FAILED_SHARE, Rise, RiseVerdict
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats
from quadbot.robot.rising import plan_route
from quadbot.robot.rising.candidates import EASY_LOAD, Candidate, candidates, simplest_first
from quadbot.sim.plant import Plant
from quadbot.sim.worlds import Worlds, draw_worlds

# Trials for each world of the gait's verdict.
PLANNING_SHARE, VERDICT_SHARE, POSES_SHARE = 0.18, 0.6, 0.36
PLANNING_STRENGTH = 0.9  # a way that works with weaker servos has a margin
MORE_IF_HARD = 3  # times the planning's worlds, for a robot near the limit of its servos
DRAWS_PER_POSE = 4
MAX_WORKERS = 3  # a third of a trial is Python, which runs on one thread at a time
_PLANNING, _VERDICT, _POSES, _ANGLES = range(100, 104)  # apart from the run's own streams of random numbers
_SLUMPS = "with torque off it slumps out of its rest pose"


class Choice(NamedTuple):
    candidate: Candidate
    failures: list[str]


def planned_rise(
    settings: Settings, stance_rad: ArrayLike, workers: int = 1
) -> tuple[Rise | None, RiseVerdict | None]:
    """The best way up to a stance, and its verdict. Ideal servos need neither. Workers change no result."""
    robot = settings.robot
    if robot.servo.ideal:
        return None, None
    hard = next(simplest_first(robot, stance_rad)).load > EASY_LOAD
    weak = _worlds(settings, PLANNING_SHARE, _PLANNING, MORE_IF_HARD if hard else 1)
    weak["strength"] *= PLANNING_STRENGTH
    with _pool(workers) as pool:
        candidate = _choose(robot, stance_rad, weak, pool).candidate
        rise, worlds = candidate.rise, _worlds(settings, VERDICT_SHARE, _VERDICT)
        from_poses = _from_random_poses(settings, rise, stance_rad, pool)
        pose_failures = sum(map(bool, from_poses))
        any_pose = bool(from_poses) and pose_failures <= MAX_FAILED_SHARE * len(from_poses)
        trials = pool.map(partial(_from_rest, robot, rise, stance_rad, any_pose=any_pose), worlds)
        failures = [failure for failure in trials if failure]
    return rise, RiseVerdict(
        worlds=len(worlds),
        failures=len(failures),
        poses=len(from_poses),
        pose_failures=pose_failures,
        cause=_cause(robot, Choice(candidate, failures)) if failures else "",
    )


def rising_problem(settings: Settings, workers: int = 1) -> str | None:
    """Why the robot cannot be relied on to get up, whatever gait it is given."""
    robot = settings.robot
    if robot.servo.ideal:
        return None
    worlds = _worlds(settings, PLANNING_SHARE, _PLANNING)
    with _pool(workers) as pool:
        choice = _choose(robot, robot.joints.stance, worlds, pool)
    if not choice.failures:
        return None
    return (
        f"{robot.name!r} cannot get up in {len(choice.failures)} of {len(worlds)} simulated worlds, so "
        f"expect `quadbot deploy` to refuse its gaits: {_cause(robot, choice)}."
    )


def _pool(workers: int) -> Executor:
    return ThreadPoolExecutor(min(workers, MAX_WORKERS))


def _choose(robot: Robot, stance_rad: ArrayLike, worlds: Worlds, pool: Executor) -> Choice:
    """The simplest candidate that never fails, or else the one that fails least."""
    choices: list[Choice] = []
    for candidate in candidates(robot, stance_rad):
        fewest, failures = min((len(choice.failures) for choice in choices), default=math.inf), []
        for failure in pool.map(partial(_from_rest, robot, candidate.rise, stance_rad), worlds):
            if failure:
                failures.append(failure)
            if len(failures) > fewest:
                break
        choices.append(Choice(candidate, failures))
        if not failures:
            break
    return min(choices, key=lambda choice: (len(choice.failures), choice.candidate.load))


def _cause(robot: Robot, choice: Choice) -> str:
    commonest = Counter(choice.failures).most_common(1)[0][0]
    if commonest == _SLUMPS:
        return f"{commonest}. Choose a joints.rest_rad in which it stays when limp, such as on its belly"
    return f"{commonest}. {choice.candidate.overload(robot)}"


def _worlds(settings: Settings, share: float, stream: int, draws: int = 1) -> Worlds:
    count = math.ceil(share * settings.judging.verdict_worlds)
    return draw_worlds(settings.robot, draws * count, (settings.seed, stream))


def _trial(
    robot: Robot, rise: Rise, stance_rad: ArrayLike, plant: Plant, any_pose: bool = True
) -> str | None:
    route = plan_route(robot, rise, stance_rad, plant.angle_rad, roll_pitch_rad(plant), any_pose=any_pose)
    return failure_of(robot, plant, route)


def _from_rest(
    robot: Robot, rise: Rise, stance_rad: ArrayLike, world: Worlds, any_pose: bool = True
) -> str | None:
    try:
        return _trial(robot, rise, stance_rad, lying_robot(robot, world, robot.joints.rest), any_pose)
    except HardwareError:
        return _SLUMPS


def _from_random_poses(
    settings: Settings, rise: Rise, stance_rad: ArrayLike, pool: Executor
) -> list[str | None]:
    """The trials from poses in which the robot can lie, and which `deploy` would not refuse."""
    robot, rest = settings.robot, settings.robot.joints.rest
    worlds = _worlds(settings, POSES_SHARE, _POSES, DRAWS_PER_POSE)
    random, wanted = np.random.default_rng((settings.seed, _ANGLES)), len(worlds) // DRAWS_PER_POSE

    def trial(world: Worlds, pose_rad: Floats) -> list[str | None]:
        plant = lying_robot(robot, world, pose_rad)
        try:
            return [_trial(robot, rise, stance_rad, plant)] if can_lie_so(robot, plant) else []
        except HardwareError:
            return []

    outcomes: list[str | None] = []
    while len(outcomes) < wanted and len(worlds):
        some, worlds = np.split(worlds, [wanted - len(outcomes)])
        poses = [rest + random.uniform(0.4, 1) * (random.uniform(*robot.joints.limits) - rest) for _ in some]
        outcomes += [outcome for found in pool.map(trial, some, poses) for outcome in found]
    return outcomes
