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
CHALLENGE_STARTS = 8
RENEWED_SHARE = 0.25


def was_run(outcomes: Outcomes) -> NDArray[np.bool_]:
    return np.asarray(outcomes["steps"] > 0)


def original_rows(controllers: Controllers) -> NDArray[np.int64]:
    """For each controller, the first row that holds the same one. A copy shares that row's trials."""
    first_rows: dict[bytes, int] = {}
    return np.array([first_rows.setdefault(one.tobytes(), row) for row, one in enumerate(controllers)])


def score_from_starts(
    scorer: Scorer, controllers: Controllers, outcomes: Outcomes, generation: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Add trials to outcomes[controller, start]. Returns the scores, and those of the nominal start alone.

    A score is the mean over the controller's trials and one failed trial, so that few trials count for less.
    """
    starts, steadying = scorer.settings.starts, scorer.settings.is_steadying(generation)
    worlds = np.repeat(nominal_world(scorer.settings.robot), starts)
    random = np.random.default_rng(scorer.seed(Purpose.SEARCH, generation if steadying else 0))
    worlds["start_error_rad"][1:] = random.uniform(-1, 1, (starts - 1, JOINTS)) * START_RAD
    originals = original_rows(controllers)

    def scores() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        done, each = was_run(outcomes), np.zeros(outcomes.shape)
        each[done] = scorer.score(outcomes[done][:, None], worlds[:1], generation)
        return (each.sum(axis=1) + each.min(initial=0)) / (done.sum(axis=1) + 1), each[:, 0]

    def ranked() -> list[int]:
        return [row for row in np.argsort(-scores()[0], kind="stable") if originals[row] == row]

    def has_starts_left(row: int) -> bool:
        return not was_run(outcomes[row]).all()

    def add_starts(chosen: list[int], more: int) -> None:
        done = was_run(outcomes).sum(axis=1)
        if jobs := [(row, start) for row in chosen for start in range(done[row], starts)[:more]]:
            rows, places = np.transpose(jobs)
            new = scorer.run_task(controllers[rows], worlds, generation, world_of=places)
            outcomes[rows, places] = new[:, 0]
            outcomes[:] = outcomes[originals]

    if steadying:
        _forget_oldest_starts(outcomes)
    for best, more in ROUNDS:
        add_starts(list(filter(has_starts_left, ranked()))[:best], more)
    # Only the best genome is sure to survive, so a lucky newcomer must not take a proven one's place.
    while steadying and has_starts_left(leader := ranked()[0]):
        add_starts([leader], CHALLENGE_STARTS)
    return scores()


def _forget_oldest_starts(outcomes: Outcomes) -> None:
    """A genome that has had all its starts gets some anew. Or the luckiest would lead for ever."""
    complete, starts = was_run(outcomes).all(axis=1), outcomes.shape[1]
    renewed = int(RENEWED_SHARE * starts)
    outcomes[complete, 1:] = np.roll(outcomes[complete, 1:], -renewed, axis=1)
    outcomes[complete, starts - renewed :] = 0
