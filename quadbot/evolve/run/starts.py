"""Several starts for the genomes that lead, so that one lucky trial of a chaotic robot does not win."""

import numpy as np
from numpy.typing import NDArray

from quadbot.evolve.run.scoring import Purpose, Scorer
from quadbot.model.anatomy import JOINTS
from quadbot.model.controller import Controllers
from quadbot.sim.trials import Outcomes
from quadbot.sim.worlds import nominal_world

# The first landing is violent, and differs between the engines. Starts this far apart vary it as much.
START_RAD = 0.05
ROUNDS = ((16, 1), (4, 4))  # in each, so many of the best get so many more starts


def was_run(outcomes: Outcomes) -> NDArray[np.bool_]:
    return np.asarray(outcomes["steps"] > 0)


def score_from_starts(
    scorer: Scorer, controllers: Controllers, outcomes: Outcomes, generation: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Add trials to outcomes[controller, start]. Returns the scores, and those of the nominal start alone.

    A score is the mean over the controller's trials and one failed trial, so that few trials count for less.
    """
    starts = scorer.settings.starts
    worlds, random = np.repeat(nominal_world(scorer.settings.robot), starts), scorer.seed(Purpose.SEARCH, 0)
    worlds["start_error_rad"][1:] = (
        np.random.default_rng(random).uniform(-1, 1, (starts - 1, JOINTS)) * START_RAD
    )
    first_rows: dict[bytes, int] = {}
    originals = np.array([first_rows.setdefault(one.tobytes(), row) for row, one in enumerate(controllers)])

    def scores() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        done, each = was_run(outcomes), np.zeros(outcomes.shape)
        each[done] = scorer.score(outcomes[done][:, None], worlds[:1], generation)
        return (each.sum(axis=1) + each.min(initial=0)) / (done.sum(axis=1) + 1), each[:, 0]

    for best, more in ROUNDS:
        done = was_run(outcomes).sum(axis=1)
        ranked = np.argsort(-scores()[0], kind="stable")
        chosen = [row for row in ranked if originals[row] == row and done[row] < starts][:best]
        if chosen:
            rows, places = np.transpose(
                [(row, start) for row in chosen for start in range(done[row], starts)[:more]]
            )
            outcomes[rows, places] = scorer.run_task(controllers[rows], worlds, generation, world_of=places)[
                :, 0
            ]
            outcomes[:] = outcomes[originals]
    return scores()
