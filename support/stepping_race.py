"""The Gymnasium vector beside MuJoCo's `rollout`, both walking the shipped gait."""

import time

import gymnasium
import mujoco
import mujoco.rollout
import numpy as np

from quadbot.evolve import make_settings
from quadbot.model.kinematics import LegPose
from support.gaits import SHIPPED_GAIT
from support.plain_network import output_nodes
from support.stripped_mujoco import stripped_model

ROUNDS, MUJOCO_ROBOTS = 9, 256


def race(count: int, ticks: int = 50) -> tuple[float, float]:
    """Median processor seconds for one robot's environment step: ours, and MuJoCo's. They take turns.

    Ours has everything but the policy: servos, sensors, uneven floors, observations, rewards and restarts.
    MuJoCo only follows the same goals on a flat floor, stripped to our model, with one call a tick.
    """
    settings = make_settings(start=SHIPPED_GAIT)
    robot, envs = settings.robot, gymnasium.make_vec("quadbot.gym:Walk-v0", count, robot=settings)
    (controller,), (inputs, _) = envs.problem.controllers(envs.problem.start), envs.reset(seed=0)
    model, theirs = stripped_model(robot), min(count, MUJOCO_ROBOTS)
    data, kind = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
    data.qpos[7:] = controller["stance_rad"]
    data.qpos[2] = -LegPose(robot.link_table, data.qpos[7:]).soles_m.min()
    states = np.empty((theirs, mujoco.mj_stateSize(model, kind)))
    mujoco.mj_getState(model, data, states[0], kind)
    states[:], seconds = states[0], np.zeros((ROUNDS, 2))
    for spent in seconds:
        goals = []
        for _ in range(ticks):
            actions, start_s = output_nodes(controller, inputs), time.process_time()
            inputs, *_ = envs.step(actions)
            spent[0] += time.process_time() - start_s
            goals.append(
                envs.episodes.trials.frames()["goal_rad"][:theirs, None].repeat(robot.steps_per_tick, 1)
            )
        start_s = time.process_time()
        for goal in goals:
            states = mujoco.rollout.rollout(model, data, states, goal)[0][:, -1]
        spent[1] = time.process_time() - start_s
    ours_s, mujoco_s = np.median(seconds, axis=0) / (count, theirs) / ticks
    return float(ours_s), float(mujoco_s)
