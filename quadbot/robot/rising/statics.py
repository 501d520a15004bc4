"""Where a robot's legs meet a flat floor, and what its weight asks of the servos."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadbot.model.anatomy import GRAVITY_M_S2
from quadbot.model.kinematics import LegPose
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats

_BLEND_LEG_LENGTHS = 0.015  # two parts of a leg that are this close in height share its load
_MISS_LEG_LENGTHS = 0.01
_SLOW_SHARE = 0.4  # a joint that turns slower than this share of the fastest counts as partly still
_MOVED_BY = np.tile(np.tri(3), (2, 1))  # for each capsule's start and then each end, the joints that move it


def capsule_ends_m(pose: LegPose) -> tuple[Floats, Floats]:
    """Each leg's capsules' starts and then their ends (..., 4, 6, 3), and the radius at each (4, 6)."""
    ends = np.concatenate([pose.place("start_m"), pose.place("end_m")], axis=-2)
    return ends, np.tile(pose.links["radius_m"], 2)


def depths_m(robot: Robot, pose: LegPose) -> tuple[Floats, Floats]:
    """How far each leg reaches below the torso's middle (..., 4), and that per radian (..., 4, 3)."""
    ends, radii = capsule_ends_m(pose)
    depths, blend_m = radii - ends[..., 2], _BLEND_LEG_LENGTHS * robot.leg_length_m
    shares = np.exp((depths - depths.max(axis=-1, keepdims=True)) / blend_m)
    shares /= shares.sum(axis=-1, keepdims=True)
    levers, axes = ends[..., None, :] - pose.joints_m[..., None, :, :], pose.axes[..., None, :, :]
    slopes = (axes[..., 1] * levers[..., 0] - axes[..., 0] * levers[..., 1]) * _MOVED_BY
    return (shares * depths).sum(axis=-1), (shares[..., None] * slopes).sum(axis=-2)


def upward(roll_pitch_rad: ArrayLike) -> Floats:
    """The vertical (..., 3) in the frame of a torso with this roll and pitch (..., 2)."""
    roll, pitch = np.moveaxis(np.asarray(roll_pitch_rad), -1, 0)
    return np.stack([-np.sin(pitch), np.sin(roll) * np.cos(pitch), np.cos(roll) * np.cos(pitch)], axis=-1)


def lying_torques_nm(robot: Robot, angles_rad: Floats, roll_pitch_rad: ArrayLike) -> Floats:
    """What each joint (4, 3) would need to hold the weight on its leg's lowest part, at this tilt."""
    pose, up = LegPose(robot.link_table, angles_rad), upward(roll_pitch_rad)
    ends, radii = capsule_ends_m(pose)
    lowest = (ends[..., 2] - radii).argmin(axis=1)
    points = ends[np.arange(len(ends)), lowest]
    around = np.cross(points - pose.centre_of_mass_m(robot.torso), up)
    around[:, 2] = 1
    forces_n = np.linalg.pinv(around)[2].clip(0, 0.5) * robot.mass_kg * GRAVITY_M_S2
    levers_m = (np.cross(up, points[:, None] - pose.joints_m) * pose.axes).sum(axis=-1) * _MOVED_BY[lowest]
    return np.asarray(pose.holding_torques_nm(0.0 * forces_n) + levers_m * forces_n[:, None])


def within_reach(robot: Robot, poses_rad: Floats, feet_m: Floats) -> NDArray[np.intp]:
    """Which of the poses (n, 12) put the feet where they were wanted, or as near as any does."""
    misses_m = np.linalg.norm(LegPose(robot.link_table, poses_rad).feet_m - feet_m, axis=-1).max(axis=1)
    return np.flatnonzero(misses_m <= misses_m.min() + _MISS_LEG_LENGTHS * robot.leg_length_m)


def lifting_torque_nm(robot: Robot) -> float:
    """The most that a servo gives while it turns slowly against a load, after its gearbox's losses."""
    servo = robot.servo
    load = servo.output_cap * robot.power.supply_v / servo.rated_v
    lost = servo.motor_friction + servo.squared_friction * load + servo.static_friction
    return max((servo.stall_nm * load * (1 - lost) - servo.dry_friction_nm) / (1 + servo.load_friction), 1e-3)


def _torques_and_ways(robot: Robot, poses_rad: Floats) -> tuple[Floats, Floats]:
    """In poses (n, 12) on four feet: each joint's torque, and the way it turns, from -1 to 1."""
    pose = LegPose(robot.link_table, poses_rad)
    feet = pose.feet_m - pose.centre_of_mass_m(robot.torso)[:, None]
    feet[..., 2] = 1
    forces_n = np.linalg.pinv(feet)[:, 2] * robot.mass_kg * GRAVITY_M_S2
    turns = np.gradient(poses_rad, axis=0)
    ways = turns / (_SLOW_SHARE * abs(turns).max(axis=1, keepdims=True) + 1e-9)
    return pose.holding_torques_nm(forces_n).reshape(turns.shape), ways.clip(-1, 1)


def lifting_loads_nm(robot: Robot, poses_rad: Floats) -> Floats:
    """Each joint's greatest torque on the way through poses (n, 12), where it works against the weight."""
    torques_nm, ways = _torques_and_ways(robot, poses_rad)
    return np.asarray((torques_nm * ways).max(axis=0))


def lead_rad(robot: Robot, poses_rad: Floats) -> Floats:
    """How far each goal must run ahead of poses (n, 12) to overcome the weight and the gears' friction.

    Without it the loaded joints start late, and the others shift even more of the weight onto them.
    """
    servo, (torques_nm, ways) = robot.servo, _torques_and_ways(robot, poses_rad)
    needed = (
        torques_nm + ways * (servo.dry_friction_nm + servo.load_friction * abs(torques_nm))
    ) / servo.stall_nm
    lost = (servo.motor_friction + servo.static_friction + servo.squared_friction * abs(needed)).clip(0, 0.5)
    duty = needed / (1 - lost * ways * np.sign(needed)) * servo.rated_v / robot.power.supply_v
    return np.asarray(
        duty.clip(-servo.output_cap, servo.output_cap) / (servo.position_gain * servo.duty_per_rad)
    )
