"""Getting up and lying down, judged by the mock's ground truth."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from quadbot.model.errors import HardwareError
from quadbot.model.gait import load_gait
from quadbot.model.gait.rise import RiseVerdict
from quadbot.model.kinematics import LegPose
from quadbot.model.robot_file import load_robot
from quadbot.robot.guards.jam import JamGuard, rad_per_load
from quadbot.robot.guards.strain import STRAIN_LOAD
from quadbot.robot.preflight import MAX_START_TILT_RAD, gait_refusal
from quadbot.robot.rising import plan_route
from quadbot.robot.rising.candidates import best_by_statics
from quadbot.robot.rising.pacing import Move, Pacer
from quadbot.robot.rising.tipping import greatest_tilt_rad
from quadbot.sim.plant import Plant
from quadbot.sim.worlds import nominal_world
from support import scenarios
from support.fault_trials import run, safety_violations
from support.gaits import SHIPPED_GAIT
from support.random_robots import random_robot
from support.rising_trials import REFUSED, ROSE, drawn_pose, ending, lying_in, lying_poses, rise_and_walk
from tests.robot.trot import TABLE

OLD_GAIT = Path(__file__).parents[1] / "samples" / "gait-1.onnx"
FORWARD, BACK = (-0.15, 0, 1.55), (0.15, 0, -1.55)
FRONT_KNEES_FORWARD = lying_in(TABLE, nominal_world(TABLE), np.ravel([FORWARD, BACK, BACK, FORWARD]))


def tried(path, **mock_options):
    gait = load_gait(path)
    result = rise_and_walk(gait, 0.2, **mock_options)
    return ending(gait, result), result


@pytest.mark.parametrize(("path", "engine"), [(OLD_GAIT, "ode"), (SHIPPED_GAIT, "mujoco")])
def test_a_robot_with_its_front_knees_folded_forward_refolds_them_and_rises(path, engine):
    end, result = tried(path, world=FRONT_KNEES_FORWARD, engine=engine)
    assert end == ROSE and result.log.ticks["angle_rad"][0, 2] > 1.5
    assert result.log.ticks["angle_rad"][-1] == pytest.approx(TABLE.joints.rest, abs=0.2)


# Each of these tipped the mock by over 30 degrees: a pose, and the roll and pitch at which it lay.
TIPPING_POSES = [
    ([(-1.14, 0.94, 0.61), (-1.1, -0.64, 0.33), (0.72, -0.35, 1.27), (0.72, -0.9, -0.73)], -0.13, -0.09),
    ([(0.55, 0.43, 0.87), (-1.13, 0.89, 1.27), (-0.96, 0.64, 0.41), (0.07, -0.49, -1.66)], -0.09, 0.09),
    ([(-0.12, 0.8, 0.4), (1.09, -0.53, -1.72), (-0.97, 0.27, -0.12), (0.09, 0.65, -1.61)], 0.17, -0.03),
    ([(1.14, 0.91, 1.22), (0.48, -0.18, 1.38), (0.47, 0.04, 1.14), (1.15, -0.27, 1.08)], -0.01, 0.29),
]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("legs", "roll", "pitch"), TIPPING_POSES)
def test_a_pose_from_which_it_would_tip_over_is_refused(legs, roll, pitch, mirrored):
    pose, roll = (np.multiply(legs[::-1], (1, -1, 1)), -roll) if mirrored else (np.array(legs), roll)
    contract = load_gait(SHIPPED_GAIT).contract
    with pytest.raises(HardwareError, match="could tip over"):
        plan_route(contract.robot, contract.rise, contract.stance_rad, pose.ravel(), (roll, pitch))


@pytest.mark.parametrize(
    "pose_rad", [np.ravel(legs).clip(*TABLE.joints.limits) for legs, _, _ in TIPPING_POSES]
)
def test_the_tilt_that_statics_predicts_is_that_at_which_a_stiff_robot_settles_in_ode(pose_rad):
    plant = Plant(TABLE, nominal_world(TABLE), start_rad=pose_rad)
    plant.goal_rad[:], plant.torque_on[:] = pose_rad, 1
    plant.step(round(2 / plant.step_s))
    predicted_rad = greatest_tilt_rad(TABLE, plant.angle_rad[None], (0, 0))
    assert predicted_rad == pytest.approx(np.arccos(plant.rotation[2, 2]), abs=0.03)


def test_no_lift_begins_while_a_leg_is_left_behind(monkeypatch):
    monkeypatch.setattr("quadbot.robot.rising.TIPPING_RAD", np.inf)  # as if statics had not foreseen it
    end, result = tried(SHIPPED_GAIT, world=drawn_pose(TABLE, 31001, 92), engine="mujoco", seed=31061)
    assert end == "stopped by jam" and "cannot bring its leg beneath" in result.outcome.stop.message


@pytest.mark.parametrize("stop_s", np.arange(2.5, 6, 0.7))
def test_a_robot_that_is_stopped_as_it_refolds_or_steps_lies_down_in_time(stop_s):
    result = run(load_gait(SHIPPED_GAIT), [f"hot:1=65@{stop_s}"], world=FRONT_KNEES_FORWARD)
    assert result.outcome.stop.reason == "heat" and not result.truth.fell
    assert not safety_violations(result, TABLE)


def test_a_blocked_joint_pushes_briefly_and_then_eases_without_tripping_a_guard():
    angles = [0.0] * 12
    pacer, jam = Pacer(TABLE, Move(np.ones((400, 12)), gives_way=True), angles), JamGuard(TABLE)
    goals = [[0.5] * 12] * 3 + [pacer.next_goal(angles) for _ in range(400)]
    loads = np.array(goals)[3:, 0] / rad_per_load(TABLE)
    assert loads[:25].min() > STRAIN_LOAD > loads[50:].max()
    assert not any(jam.check(angles, goal, [1] * 12) for goal in goals)


@pytest.mark.parametrize(("freed_at", "jammed_joint"), [(20, None), (100, 0)])
def test_a_joint_is_jammed_only_if_it_is_still_behind_once_the_robot_lies(freed_at, jammed_joint):
    pacer = Pacer(TABLE, Move(np.zeros((40, 12)), gives_way=True, jams_above_rad=0.5), [0.6] + [0.0] * 11)
    for tick in range(40):
        pacer.next_goal([0.6 * (tick < freed_at)] + [0.0] * 11)
    assert pacer.jammed_joint == jammed_joint


def test_a_cable_that_is_loose_as_torque_goes_on_ends_the_start():
    result = run(load_gait(SHIPPED_GAIT), ["unplug-servos@0.01+0.5"])
    assert "Check its cable" in result.refusal and not result.truth.driving


def test_a_reversed_knee_that_leaves_the_body_level_is_caught_before_it_refolds():
    gait = load_gait(SHIPPED_GAIT)
    result = scenarios.faulty(gait, 80459).run(gait, "mujoco")
    assert "front-left knee (servo 3) reads as folded the other way" in result.outcome.stop.message
    assert not result.truth.fell and not safety_violations(result, TABLE)


def test_a_host_that_freezes_while_a_joint_creeps_into_its_limits_loses_torque_in_time():
    gait = load_gait(SHIPPED_GAIT)
    result = scenarios.faulty(gait, 80652).run(gait)
    assert "freeze-host" in [fault.kind for fault, _ in result.truth.faults]
    assert not safety_violations(result, TABLE)


def test_a_lift_that_would_latch_an_overload_ends_lying_down_before_that():
    worlds = np.tile(nominal_world(TABLE), (6, 1))
    worlds["torso"]["mass_kg"][:, 0] += np.linspace(1.55, 1.8, 6)
    ends = {tried(OLD_GAIT, world=world)[0] for world in worlds}
    assert "stopped by load" in ends <= {ROSE, "stopped by load", "stopped by jam"}


def test_legs_under_the_weight_keep_pushing_so_that_the_free_ones_do_not_tip_it():
    assert tried(SHIPPED_GAIT, world=drawn_pose(TABLE, 31000, 180), seed=31118)[0] == ROSE


def test_from_random_poses_it_rises_or_is_refused():
    poses = islice(lying_poses(TABLE, 0, "ode", MAX_START_TILT_RAD), 6)
    assert {tried(SHIPPED_GAIT, world=world)[0] for world, _ in poses} == {ROSE, REFUSED}


@pytest.mark.parametrize(
    "floor",
    [
        {"slope": 6},
        {"slope": -10},
        {"slope": 10, "uphill": 90},
        *({"tiles": 0.03, "seed": n} for n in range(4)),
    ],
)
def test_it_rises_and_lies_down_on_slopes_and_tiles(floor):
    assert tried(SHIPPED_GAIT, **floor)[0] == ROSE


def test_a_robot_that_has_slumped_back_on_a_slope_is_refused_before_torque_goes_on():
    end, result = tried(SHIPPED_GAIT, slope=10)
    assert end == REFUSED and "face downhill or across" in result.refusal


def test_a_robot_that_failed_from_other_poses_is_refused_in_one_before_torque_goes_on():
    gait = load_gait(OLD_GAIT)
    verdict = RiseVerdict(worlds=20, failures=0, poses=12, pose_failures=5)
    gait.contract = replace(gait.contract, rise_verdict=verdict)
    end, result = tried(gait, world=FRONT_KNEES_FORWARD)
    assert end == REFUSED and "front-left knee from 1.60 to -1.55 rad" in result.refusal
    assert tried(gait)[0] == ROSE


def test_legs_that_would_hit_each_other_are_refused():
    crossed = TABLE.joints.rest
    short = replace(TABLE, legs=replace(TABLE.legs, hip_x_m=0.07))
    crossed[:6] = 1, 0.8, 1.6, -1, -0.5, -1.6
    with pytest.raises(HardwareError, match="hit each other"):
        plan_route(short, best_by_statics(short, short.joints.stance).rise, short.joints.stance, crossed)


def test_an_old_gait_of_a_robot_that_cannot_lift_itself_is_refused():
    contract = load_gait(OLD_GAIT).contract
    heavy = replace(contract, robot=replace(TABLE, torso=replace(TABLE.torso, mass_kg=6)))
    assert gait_refusal(contract, None) is None and "cannot get up" in gait_refusal(heavy, None)


@pytest.mark.parametrize(
    "robot", [TABLE, load_robot("cubic-doggo"), *map(random_robot, range(4))], ids=lambda r: r.name
)
def test_a_lift_keeps_the_feet_planted_and_every_goal_within_the_limits(robot):
    rise, (low, high) = best_by_statics(robot, robot.joints.stance).rise, robot.joints.limits
    feet_m = LegPose(robot.link_table, rise.poses_rad).feet_m
    apart_m = feet_m - feet_m.mean(axis=1, keepdims=True)
    assert (
        abs(apart_m - apart_m[0]).max() < 0.02 * robot.leg_length_m and (np.diff(feet_m[..., 2].T) < 0).all()
    )
    route = plan_route(robot, rise, robot.joints.stance, robot.joints.rest)
    goals = np.vstack([move.goals_rad for move in (*route.up, *route.lowering)])
    assert (low - 1e-9 <= goals).all() and (goals <= high + 1e-9).all()
    assert route.stepping.goals_rad[-1] == pytest.approx(robot.joints.stance)
    assert goals[-1] == pytest.approx(robot.joints.rest)


def test_planning_for_an_old_gait_needs_no_simulator():
    program = (
        "import sys; from quadbot.model.gait import load_gait;"
        "from quadbot.robot.rising.of_gait import route_of;"
        "c = load_gait(sys.argv[1]).contract; route_of(c, c.stance_rad, c.robot, [0.0] * 12, (0, 0));"
        "assert not {'numba', 'scipy', 'quadbot.sim'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, OLD_GAIT], check=True)
