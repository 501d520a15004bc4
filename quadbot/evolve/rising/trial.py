"""One trial of getting up, standing and lying down in ODE, under the guards that watch it on the robot."""

import math

import numpy as np

from quadbot.model.anatomy import JOINTS
from quadbot.model.kinematics import LegPose
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats
from quadbot.robot.guards.body import MAX_LEAN_RAD, tilt_rad
from quadbot.robot.guards.jam import JamGuard
from quadbot.robot.guards.strain import StrainGuard
from quadbot.robot.preflight import MAX_START_TILT_RAD
from quadbot.robot.rising import Route
from quadbot.robot.rising.moves import hold
from quadbot.robot.rising.pacing import Move, Pacer
from quadbot.sim.plant import Plant
from quadbot.sim.worlds import Worlds

LIMP_S, STANDING_S = 1.0, 0.3
FALL_RAD = math.radians(30)
STILL_RAD_S = 0.1
# Gears that barely hold the weight can take seconds to give way.
SLUMPING_RAD, LONGEST_SLUMP_S = 0.005, 5.0
_DRIVEN = (1.0,) * JOINTS


def lying_robot(robot: Robot, world: Worlds, pose_rad: Floats) -> Plant:
    """A robot that was put down in this pose, and has sunk as far as it does with torque off."""
    plant = Plant(robot, world, start_rad=pose_rad)
    plant.step(steps := round(LIMP_S / 2 / plant.step_s))
    for _ in range(round(LONGEST_SLUMP_S / (LIMP_S / 2))):
        before_rad = plant.angle_rad
        plant.step(steps)
        if abs(plant.angle_rad - before_rad).max() < SLUMPING_RAD:
            break
    return plant


def can_lie_so(robot: Robot, plant: Plant, max_tilt_rad: float = MAX_START_TILT_RAD) -> bool:
    """Whether it is still and the right way up, with no leg inside another, which the engines allow."""
    return bool(
        tilt_rad(*roll_pitch_rad(plant)) <= max_tilt_rad
        and abs(plant.angular_velocity_rad_s).max() < STILL_RAD_S
        and LegPose(robot.link_table, plant.angle_rad).least_gap_m(robot.torso) >= 0
    )


def roll_pitch_rad(plant: Plant) -> tuple[float, float]:
    x, y, z = plant.rotation[2].tolist()
    return math.atan2(y, z), math.atan2(-x, math.hypot(y, z))


def failure_of(robot: Robot, plant: Plant, route: Route) -> str | None:
    """What went wrong, in words, or None."""
    standing, jam = Move(hold(robot, route.stepping.goals_rad[-1], STANDING_S)), JamGuard(robot)
    strain = StrainGuard(robot)
    step_rad = robot.joints.max_speed_rad_s * robot.control.period_s
    plant.goal_rad[:], plant.torque_on[:] = route.start_rad, 1
    for move in (*route.up, standing, *route.lowering):
        if (joint := move.joint_left_behind(plant.angle_rad.tolist())) is not None:
            return f"the {robot.joint_names[joint]} cannot bring its leg beneath the robot"
        pacer, level_rad = Pacer(robot, move, plant.angle_rad.tolist()), roll_pitch_rad(plant)
        if not pacer.is_over:
            jam.begin_motion(lifts_feet=False)
        while not pacer.is_over:
            angles = plant.angle_rad.tolist()
            if (stop := jam.check(angles, plant.goal_rad.tolist(), _DRIVEN)) and stop.joint is not None:
                return f"the {robot.joint_names[stop.joint]} stalls"
            if (stop := strain.check(plant.load.tolist())) and stop.joint is not None:
                return f"the {robot.joint_names[stop.joint]} strains for too long"
            goals = np.maximum(pacer.next_goal(angles), plant.goal_rad - step_rad)
            np.minimum(goals, plant.goal_rad + step_rad, out=plant.goal_rad)
            plant.step(robot.steps_per_tick)
            if move.stays_level and math.dist(roll_pitch_rad(plant), level_rad) > MAX_LEAN_RAD:
                return "one end of the body stays down"
            if not plant.rotation_to_floor[2, 2] > math.cos(FALL_RAD):
                return "it tips over"
        if pacer.jammed_joint is not None:
            return f"the {robot.joint_names[pacer.jammed_joint]} is blocked as it lies down"
        if move is standing and plant.down:
            return "the body stays on the floor"
    return None
