"""How far a lying robot tips as its legs move slowly: at each moment it rolls to its nearest stable rest."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from quadbot.model.kinematics import LegPose
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats
from quadbot.robot.rising.statics import capsule_ends_m, upward

# It looks this far for a lower rest, so one that a small jolt would end does not hold it.
_JOLT_RAD, _MOST_ROLLS = 0.1, 20
_AROUND = np.exp(2j * np.pi * np.arange(24) / 24).view(np.float64).reshape(-1, 2)
_TURNS_RAD = np.vstack([(0, 0), *(share * _JOLT_RAD * _AROUND for share in (0.25, 0.5, 1))])
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def greatest_tilt_rad(robot: Robot, poses_rad: Floats, roll_pitch_rad: ArrayLike) -> float:
    """On the way through poses (n, 12), from this roll and pitch. The floor is level."""
    pose, lying_rad, lowest_up = LegPose(robot.link_table, poses_rad), np.asarray(roll_pitch_rad), 1.0
    ends_m, leg_radii_m = capsule_ends_m(pose)
    radii_m = np.r_[leg_radii_m.ravel(), np.zeros(len(_CORNERS))]
    for legs_m, centre_m in zip(ends_m, pose.centre_of_mass_m(robot.torso), strict=True):
        to_centre_m = centre_m - np.vstack([*legs_m, _CORNERS * robot.torso.size_m])
        for _ in range(_MOST_ROLLS):
            heights_m = (upward(lying_rad + _TURNS_RAD) @ to_centre_m.T + radii_m).max(axis=1)
            if not (turn := heights_m.argmin()):
                break
            lying_rad = lying_rad + _TURNS_RAD[turn]
        lowest_up = min(lowest_up, upward(lying_rad)[2])
    return float(np.arccos(lowest_up))
