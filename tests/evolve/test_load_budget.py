"""What training and the range of commands allow a robot whose description is already hard on its servos."""

import numpy as np
import pytest

from quadbot.analysis.fitting.parameters import robot_with
from quadbot.evolve import make_settings
from quadbot.evolve.run.command_score import score_terms
from quadbot.evolve.run.scoring import Scorer
from quadbot.evolve.run.verdict import with_measured_range
from quadbot.export.onnx_gait import read_controller
from quadbot.model.gait import load_gait
from quadbot.sim.worlds import nominal_world
from support.gaits import SHIPPED_GAIT
from tests.evolve.small import brief_robot


def free_load(described, true):
    return float(score_terms(make_settings(described), nominal_world(true), 1)["free_load"][0])


def test_only_a_weakness_that_the_description_lacks_allows_more_load():
    healthy = brief_robot()
    weak = robot_with(healthy, {"joints.strengths[9]": 0.5})
    assert free_load(weak, weak) == free_load(healthy, healthy) < healthy.trial.load_budget
    assert free_load(healthy, weak) == pytest.approx(1.5 * free_load(healthy, healthy))


def test_a_gait_that_is_over_the_budget_at_every_speed_is_not_cut_to_a_crawl():
    controller = read_controller(load_gait(SHIPPED_GAIT))
    settings = make_settings(robot_with(brief_robot(seconds=3), {"trial.load_budget": 0.05}))
    shares = with_measured_range(Scorer(settings, None, 1), controller, 1)["command_range"]
    assert (
        np.all(shares <= controller["command_range"])
        and shares[0, 0] > 0.3 * controller["command_range"][0, 0]
    )
