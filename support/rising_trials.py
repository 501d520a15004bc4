"""Get up, walk and lie down on the mock, and judge that by its ground truth."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quadbot.evolve.rising.trial import LIMP_S, can_lie_so
from quadbot.model.gait import Gait
from quadbot.model.kinematics import LegPose
from quadbot.model.log import WALK
from quadbot.model.robot import Robot
from quadbot.robot.plan import Plan
from quadbot.sim.plant import Plant
from quadbot.sim.worlds import Worlds, draw_worlds
from support.fault_trials import Run, run

ROSE, REFUSED, FELL = "rose", "refused", "fell"
STANDING_HEIGHT = 0.85  # of the stance's


def lying_in(robot: Robot, world: Worlds, pose_rad: ArrayLike) -> Worlds:
    world = world.copy()
    world["start_error_rad"] = np.subtract(pose_rad, robot.joints.rest)
    return world


def drawn_pose(robot: Robot, seed: int, draw: int) -> Worlds:
    """A random world, with all joints anywhere in their ranges."""
    pose_rad = np.random.default_rng((seed, draw)).uniform(*robot.joints.limits)
    return lying_in(robot, draw_worlds(robot, 1, (seed, draw, 1)), pose_rad)


def lying_poses(robot: Robot, seed: int, engine: str, max_tilt_rad: float) -> Iterator[tuple[Worlds, float]]:
    """Random poses in which the limp robot can lie, each with the tilt at which it settles."""
    for draw in count():
        world = drawn_pose(robot, seed, draw)
        plant = Plant(robot, world, engine)
        for _ in range(round(LIMP_S / plant.step_s)):
            plant.step()
        if can_lie_so(robot, plant, max_tilt_rad):
            yield world, float(np.arccos(plant.rotation[2, 2]))


def rise_and_walk(gait: Gait, seconds: float, **mock_options: Any) -> Run:
    def let_it_settle(mock: Any) -> None:
        mock.clock.sleep_until(mock.clock.now() + LIMP_S / 2)

    return run(gait, plan=Plan(seconds), prepare=let_it_settle, **mock_options)


def ending(gait: Gait, result: Run) -> str:
    """ROSE if it stood, walked and lay down; REFUSED if torque never went on; or else what went wrong."""
    truth, outcome, robot = result.truth, result.outcome, gait.contract.robot
    if truth.fell:
        return FELL
    if truth.driving:
        return "left under torque"
    if not (outcome and result.log):
        return REFUSED if truth.torque_on_s is None else "refused under torque"
    if outcome.stop.reason != "time":
        return f"stopped by {outcome.stop.reason}"
    walked_s = outcome.start_s + result.log.ticks["time_s"][result.log.ticks["stage"] == WALK][0]
    stance_m = -LegPose(robot.link_table, gait.contract.stance_rad).soles_m.mean()
    stood = np.interp(walked_s, truth.time_s, truth.position_m[:, 2]) > STANDING_HEIGHT * stance_m
    return ROSE if stood else "stayed low"
