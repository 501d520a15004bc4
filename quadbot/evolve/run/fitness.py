"""From the outcomes of trials to the scores that selection sees."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from quadbot.evolve.run.command_score import AIMED_LOAD_SHARE, command_scores, score_terms
from quadbot.evolve.settings import Settings
from quadbot.model.robot import Robot
from quadbot.sim.trials import Ending, Outcomes
from quadbot.sim.worlds import Worlds

# Takes outcomes[controller, world] and gives one finite score a controller. Higher is better.
Fitness = Callable[[Robot, Outcomes], NDArray[np.floating]]

EARLY_ENDING_SHARE = 0.3
OVERLOAD_POWER = 4.0
HEADING_SCALE_RAD = 0.5
CUT_SHORT_SHARE, TILT_SCALE_RAD = 0.5, 0.2
AIMED_PACE, PACE_POWER = 0.88, 6.0


def built_in_score(
    settings: Settings, outcomes: Outcomes, worlds: Worlds, generation: int
) -> NDArray[np.floating]:
    """The task's score for outcomes[controller, world], in worlds that broadcast against them."""
    if settings.task == "commands":
        return command_scores(outcomes, score_terms(settings, worlds, generation)).mean(axis=1)
    if settings.is_steadying(generation):
        return lasting_run(settings, outcomes)
    return (paper_fitness if settings.task == "paper" else steady_walk)(settings.robot, outcomes)


def paper_fitness(robot: Robot, outcomes: Outcomes) -> NDArray[np.floating]:
    """log2 of the paper's 2^(x^2 + y^2). A trial that is cut short keeps its distance."""
    if robot.trial.authors_code:
        return _authors_fitness(robot, outcomes)
    return np.mean(outcomes["distance_m"] ** 2, axis=1)


def _authors_fitness(robot: Robot, outcomes: Outcomes) -> NDArray[np.floating]:
    """log2 of their code's 1 + 2^(x^2 + y^2) where the trial ended, or of 1.001 after too many reversals."""
    squared_m2 = outcomes["forward_m"] ** 2 + outcomes["sideways_m"] ** 2
    too_many = outcomes["reversals"] > robot.trial.reversals_per_s * robot.trial.seconds
    earned = np.where(too_many, np.log2(0.001), squared_m2)
    return np.mean(np.logaddexp2(0, earned), axis=1)


def lasting_run(settings: Settings, outcomes: Outcomes) -> NDArray[np.floating]:
    """Mean metres at the end, discounted for an early ending and for coming near one.

    Whether a chaotic trial ends early is mostly luck. Its tilt and its reversals tell the risk far sooner.
    """
    trial = settings.robot.trial
    lasted, limit = outcomes["seconds"] / trial.seconds, trial.reversals_per_s * trial.seconds
    allowed = np.interp(lasted, (0, 1), (settings.spare_reversals or limit, limit))
    kept = np.maximum(outcomes["reversals"] / (AIMED_PACE * allowed), 1) ** -PACE_POWER
    kept *= np.exp(-outcomes["rms_tilt_rad"] / TILT_SCALE_RAD)
    kept *= np.where(outcomes["ending"] == Ending.TIME, 1, CUT_SHORT_SHARE * lasted)
    return (np.hypot(outcomes["forward_m"], outcomes["sideways_m"]) * kept).mean(axis=1)


def steady_walk(robot: Robot, outcomes: Outcomes) -> NDArray[np.floating]:
    """Mean metres forward, discounted for an early ending, for load near the budget and for turning."""
    overload = np.maximum(outcomes["rms_load"] / (AIMED_LOAD_SHARE * robot.trial.load_budget), 1)
    kept = overload**-OVERLOAD_POWER / (1 + (outcomes["heading_rad"] / HEADING_SCALE_RAD) ** 2)
    # A dive must never beat a first shuffle.
    kept *= np.where(
        outcomes["ending"] == Ending.TIME, 1, EARLY_ENDING_SHARE * outcomes["seconds"] / robot.trial.seconds
    )
    return (outcomes["forward_m"] * kept).mean(axis=1)
