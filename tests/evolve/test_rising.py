"""The rise in a run: its planning, its verdict and the warning at the start."""

import re

import pytest
from msgspec.structs import replace

from quadbot.evolve import evolve, make_settings
from quadbot.evolve.rising import planned_rise, rising_problem
from quadbot.model.gait import Gait, load_gait
from quadbot.robot.rising import candidates
from support.random_robots import random_robot
from support.rising_trials import ROSE, ending, rise_and_walk
from tests.robot.trot import TABLE, trot

LONG_LEGS = replace(TABLE, legs=replace(TABLE.legs, thigh_length_m=0.13, shin_length_m=0.13))
TINY = {"verdict_worlds": 2, "final_worlds": 1, "shortlist_worlds": 1, "finalists": 1}


def with_torso(mass_kg):
    return replace(TABLE, torso=replace(TABLE.torso, mass_kg=mass_kg))


@pytest.mark.parametrize("robot", [LONG_LEGS, with_torso(1.8)], ids=["long", "heavy"])
def test_the_planned_rise_works_in_the_described_world_on_the_mock(robot):
    gait = Gait(trot(robot).data, "trot")
    rise, verdict = planned_rise(
        make_settings(robot, judging=TINY | {"verdict_worlds": 3}), gait.contract.stance_rad
    )
    gait.contract = replace(gait.contract, rise=rise)
    assert verdict.failures < verdict.worlds == 2
    assert ending(gait, rise_and_walk(gait, 0.1)) == ROSE


def test_a_robot_that_cannot_rise_is_told_before_the_search_and_its_gait_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "CROUCHES", candidates.CROUCHES[:1])  # each would fail, in a second
    settings, generations = make_settings(with_torso(7), generations=1, population=8, judging=TINY), []
    with pytest.warns(UserWarning) as told:
        evolve(settings, tmp_path / "run", workers=1, observer=lambda _: generations.append(len(told)))
    contract = load_gait(tmp_path / "run" / "champion.onnx").contract
    assert generations == [2] and contract.rise and "too heavy to walk" in str(told[0].message)
    assert re.search(r"cannot get up .* needs \d\.\d+ N m .* Lighten it", str(told[1].message))
    assert "failed to get up in 2 of 2" in contract.rise_verdict.refusal() and contract.refusal()
    assert rising_problem(make_settings(judging=TINY)) is None


def test_a_robot_that_takes_seconds_to_slump_out_of_its_rest_pose_is_told_so():
    assert "slumps out of its rest pose. Choose a" in rising_problem(
        make_settings(random_robot(72000), seed=72000, judging=TINY)
    )


def test_workers_change_nothing():
    settings = make_settings(judging=TINY | {"verdict_worlds": 6})
    alone, together = (planned_rise(settings, TABLE.joints.stance, workers) for workers in (1, 3))
    assert alone == together and (alone[1].worlds, alone[1].poses) == (4, 3)
