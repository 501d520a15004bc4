"""Getting up and lying down, for any legs and from any pose. It needs only NumPy, so it runs on the robot.

A `Rise` lifts the body from a crouch with the feet planted. A `Route` adds the moves before and after that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quadbot.model.anatomy import JOINTS, KNEE, LEG_LEFT_SIGNS, LEGS, MIRROR_LEGS
from quadbot.model.errors import HardwareError
from quadbot.model.gait.rise import Rise
from quadbot.model.kinematics import LegPose, reach
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats
from quadbot.robot.guards.body import NEAR_REST_RAD, opposed_joints
from quadbot.robot.guards.jam import MAX_ERROR_RAD
from quadbot.robot.rising.folds import both_folds, folded_like
from quadbot.robot.rising.moves import GIVE_LEG_LENGTHS, glide, hold, level_glide, needs_steps, step_over
from quadbot.robot.rising.pacing import BEHIND_LAG, SLOW_LAG, Move
from quadbot.robot.rising.statics import lead_rad, lifting_torque_nm, lying_torques_nm, within_reach
from quadbot.robot.rising.tipping import greatest_tilt_rad

EXTRA_STRIDES = 6
CATCH_UP_S, REST_S = 0.2, 0.2
WIDER_LEG_LENGTHS = 0.2
SINKING_JAM_RAD = 0.5  # tiles of 30 mm hold `table` back by up to half of this
MAX_SLOPE = 0.25
TIPPING_RAD = 0.45


class Route(NamedTuple):
    """The moves from where a robot lies to its stance, and from there to its rest pose."""

    start_rad: Floats
    from_rest: bool  # whether it lay in or near its rest pose
    crouching: list[Move]
    lifting: Move
    mirrored_knees: list[int]  # they lay at the negative of their rest angle, as a reversed knee also reads
    refolding: Move  # it has no goals unless a knee must bend the other way
    stepping: Move
    lowering: list[Move]
    retreat: list[Move]  # down from where the steps begin, for a robot that is stopped among them

    @property
    def up(self) -> list[Move]:
        return [*self.crouching, self.lifting, self.refolding, self.stepping]


def plan_route(
    robot: Robot,
    rise: Rise,
    stance_rad: ArrayLike,
    start_rad: ArrayLike,
    roll_pitch_rad: ArrayLike = (0, 0),
    *,
    any_pose: bool = True,
) -> Route:
    """The route of a robot that lies in `start_rad` at this roll and pitch, or a `HardwareError`."""
    stance, start, rest = np.array(stance_rad), np.clip(start_rad, *robot.joints.limits), robot.joints.rest
    planned = np.array(rise.poses_rad)
    feet_m = LegPose(robot.link_table, planned).feet_m
    lifted, refolded = folded_like(robot, start, planned)
    near_rest = abs(start - rest).max() <= NEAR_REST_RAD or _only_sunk(robot, start)
    if from_rest := bool(near_rest) and not refolded:
        # On a slope the feet go downhill, to stay beneath the weight.
        roll, pitch = np.clip(roll_pitch_rad, -MAX_SLOPE, MAX_SLOPE)
        feet_m[..., :2] += feet_m[..., 2:] * (-pitch, roll)
        lifted = reach(robot, feet_m, planned)
        if needs_steps(robot, rest, lifted[0]):
            first = Move(step_over(robot, start, lifted[0], rise.step_height_m), gives_way=True)
        else:
            first = Move(
                glide(robot, np.array([start, lifted[0]])), SLOW_LAG, gives_way=True, stays_level=True
            )
    else:
        if not any_pose:
            raise _refusal(robot, start, "In simulation this robot got up safely only from its rest pose.")
        lifted = _widened(robot, feet_m, lifted)
        # If the legs under the weight eased off here, the free ones would tip the robot over them.
        first = Move(level_glide(robot, start, lifted[0]), gives_way=True, eases=False)
        if reason := _danger(robot, np.array([start, *first.goals_rad[::4], lifted[0]]), roll_pitch_rad):
            raise _refusal(robot, start, reason)
    crouch, top = lifted[0], lifted[-1]
    in_place = Move(
        step_over(robot, crouch, crouch, rise.step_height_m),
        gives_way=True,
        only_above=BEHIND_LAG if from_rest else SLOW_LAG,
    )
    led = (lifted + lead_rad(robot, lifted)).clip(*robot.joints.limits)
    lifting = glide(robot, np.array([crouch, *led[:-1], top]), rise.speed_rad_s)
    catching_up = Move(
        hold(robot, crouch, CATCH_UP_S),
        BEHIND_LAG,
        gives_way=True,
        only_above=BEHIND_LAG,
        stays_level=first.stays_level,
    )
    # A joint that may be reversed could tip a stepping robot. An even lift shows it to the guard first.
    strides = 0 if from_rest and opposed_joints(start, rest) else EXTRA_STRIDES
    refolding, stepping = _to_stance(robot, rise, top, stance)
    # Legs that it has just sorted stay so. A robot that lay at rest goes back to that.
    sorted_poses, resorted = (lifted, False) if from_rest else folded_like(robot, stance, lifted)
    unfolding = [] if resorted else [Move(refolding[::-1], gives_way=True)]
    return Route(
        start_rad=start,
        from_rest=from_rest,
        crouching=[first, catching_up, *[in_place] * strides, *[catching_up] * (not from_rest)],
        lifting=Move(
            lifting, SLOW_LAG, stays_level=True, begins_within_rad=np.inf if from_rest else MAX_ERROR_RAD
        ),
        mirrored_knees=[
            knee
            for knee in range(KNEE, JOINTS, 3)
            if abs(start[knee] + rest[knee]) <= NEAR_REST_RAD < abs(rest[knee])
        ],
        refolding=Move(refolding, gives_way=True),
        stepping=Move(stepping, gives_way=True),
        lowering=[
            Move(np.concatenate(_to_stance(robot, rise, planned[-1], stance))[::-1], gives_way=True),
            *sinking(robot, planned[::-1], to_rest=True),
        ],
        retreat=[*unfolding, *sinking(robot, sorted_poses[[-1, 0]], to_rest=from_rest)],
    )


def sinking(robot: Robot, poses_rad: Floats, *, to_rest: bool) -> list[Move]:
    """Down through these poses, and perhaps on to rest. A leg that comes to lie on something stays there."""
    end_rad = robot.joints.rest if to_rest else poses_rad[-1]
    # The robot is down in the last pose. If its feet stand wide there, the floor may keep them so.
    jams_above_rad = SINKING_JAM_RAD + abs(end_rad - poses_rad[-1])
    return [
        Move(goals, gives_way=True, jams_above_rad=jams_above_rad)
        for goals in (glide(robot, np.vstack([poses_rad, end_rad])), hold(robot, end_rad, REST_S))
    ]


def _only_sunk(robot: Robot, start_rad: Floats) -> bool:
    """Whether the feet are where the rest pose has them, however far the body has come down."""
    lying_m, resting_m = LegPose(robot.link_table, [start_rad, robot.joints.rest]).feet_m[..., :2]
    return bool(abs(lying_m - resting_m).max() <= GIVE_LEG_LENGTHS * robot.leg_length_m)


def _danger(robot: Robot, path_rad: Floats, roll_pitch_rad: ArrayLike) -> str | None:
    """Why a robot that lies in the first of these poses must not set out for the last, or None."""
    start = path_rad[0]
    turns = (path_rad[-1] - start).reshape(LEGS, -1)
    against_nm = (
        lying_torques_nm(robot, start, roll_pitch_rad) * np.sign(turns) * (abs(turns) > NEAR_REST_RAD)
    )
    held = against_nm.max(axis=1) > lifting_torque_nm(robot)  # the weight may keep these legs where they lie
    if (held & held[list(MIRROR_LEGS)]).any():
        return (
            "One end of the robot rests on legs that cannot lift it from there. On a slope, turn it to face "
            "downhill or across."
        )
    gaps_m = LegPose(robot.link_table, path_rad).least_gap_m(robot.torso)
    if gaps_m.min() < min(gaps_m[0], 0) - 0.01 * robot.leg_length_m:
        return "The legs would hit each other on the way up from this pose."
    legs = np.arange(JOINTS) // (JOINTS // LEGS)
    if_held = [np.where(legs == leg, start, path_rad) for leg in np.flatnonzero(held)]
    if max(greatest_tilt_rad(robot, path, roll_pitch_rad) for path in (path_rad, *if_held)) > TIPPING_RAD:
        return "The robot could tip over on the way up from this pose."
    return None


def _refusal(robot: Robot, start_rad: Floats, reason: str) -> HardwareError:
    rest = robot.joints.rest
    turns = [
        f"the {robot.joint_names[joint]} from {start_rad[joint]:.2f} to {rest[joint]:.2f} rad"
        for joint in np.argsort(-abs(start_rad - rest))[:3]
    ]
    return HardwareError(
        f"{reason} Fold the legs into the rest pose by hand. Above all, turn {', '.join(turns)}."
    )


def _widened(robot: Robot, feet_m: Floats, poses_rad: Floats) -> Floats:
    """The same lift with the feet further apart, where a robot that must sort its legs is harder to tip."""
    lying_m = LegPose(robot.link_table, robot.joints.rest).feet_m
    more_m = WIDER_LEG_LENGTHS * robot.leg_length_m - np.mean(abs(feet_m[0, :, 1]) - abs(lying_m[:, 1]))
    targets_m = feet_m + max(more_m, 0) * np.outer(LEG_LEFT_SIGNS, (0, 1, 0))
    poses = reach(robot, targets_m, poses_rad)
    reached = within_reach(robot, poses, targets_m)
    return poses[reached] if 2 * len(reached) > len(poses) else poses_rad


def _over_to(robot: Robot, rise: Rise, start_rad: Floats, end_rad: Floats) -> Floats:
    if needs_steps(robot, start_rad, end_rad):
        return step_over(robot, start_rad, end_rad, rise.step_height_m)
    return glide(robot, np.array([start_rad, end_rad]))


def _to_stance(robot: Robot, rise: Rise, top_rad: Floats, stance_rad: Floats) -> tuple[Floats, Floats]:
    """Knees that must bend the other way pass through straight, with the feet planted. Then the feet step."""
    (folded,), refolds = folded_like(robot, stance_rad, top_rad[None])
    if not refolds:
        return np.empty((0, JOINTS)), _over_to(robot, rise, top_rad, stance_rad)
    (straight,) = np.mean(both_folds(robot, top_rad[None]), axis=0)
    refolding = glide(robot, np.array([top_rad, straight, folded]))
    return refolding, _over_to(robot, rise, folded, stance_rad)
