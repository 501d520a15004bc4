"""Several starts for the genomes that lead, so that one lucky trial of a chaotic robot does not win."""

import numpy as np
from numpy.typing import NDArray

from quadbot.evolve.run.fitness import lasting_distance
from quadbot.evolve.run.scoring import Purpose, Scorer
from quadbot.model.anatomy import JOINTS
from quadbot.model.controller import Controllers
from quadbot.sim.trials import Outcomes
from quadbot.sim.worlds import nominal_world

Scores = NDArray[np.float64]

# The first landing is violent, and differs between the engines. Starts this far apart vary it as much.
START_RAD = 0.05
ROUNDS = ((16, 1), (4, 4))  # in each, so many of the best get so many more starts
CHALLENGES, CHALLENGE_STARTS = 2, 8  # for a genome that trails the leader only for lack of trials
CAUTIOUS_GENERATION = 300  # caution any sooner keeps the search from finding a gait at all


def was_run(outcomes: Outcomes) -> NDArray[np.bool_]:
    return np.asarray(outcomes["steps"] > 0)


def expected_worst(each: Scores, done: NDArray[np.bool_], draws: int, failures: int) -> Scores:
    """The mean worst of so many draws from each row's trials, and from `failures` that score the least."""
    least, trials = each.min(initial=0), done.sum(axis=1, keepdims=True)
    falling = -np.sort(-np.where(done, each - least, 0), axis=1)
    all_this_good = (np.minimum(np.arange(each.shape[1] + 1), trials) / (trials + failures)) ** draws
    return np.asarray(least + (falling * np.diff(all_this_good)).sum(axis=1))


def score_from_starts(
    scorer: Scorer, controllers: Controllers, outcomes: Outcomes, generation: int
) -> tuple[Scores, Scores]:
    """Add trials to outcomes[controller, start]. Returns the scores, and the nominal start's fitness.

    A score counts one failed trial, so that few trials count for less.
    """
    robot, starts = scorer.settings.robot, scorer.settings.starts
    worlds, random = np.repeat(nominal_world(robot), starts), scorer.seed(Purpose.SEARCH, 0)
    worlds["start_error_rad"][1:] = (
        np.random.default_rng(random).uniform(-1, 1, (starts - 1, JOINTS)) * START_RAD
    )
    first_rows: dict[bytes, int] = {}
    originals = np.array([first_rows.setdefault(one.tobytes(), row) for row, one in enumerate(controllers)])
    is_original = originals == np.arange(len(originals))

    def scores(failures: int = 1) -> Scores:
        done, each = was_run(outcomes), np.zeros(outcomes.shape)
        trials = outcomes[done][:, None]
        each[done] = (
            scorer.score(trials, worlds[:1], generation) if scorer.fitness else lasting_distance(trials)
        )
        return expected_worst(each, done, 1 + (generation >= CAUTIOUS_GENERATION), failures)

    def try_best(ranking: Scores, eligible: NDArray[np.bool_], best: int, more: int) -> None:
        done, ranked = was_run(outcomes).sum(axis=1), np.argsort(-ranking, kind="stable")
        chosen = ranked[(eligible & (done < starts))[ranked]][:best]
        if jobs := [(row, start) for row in chosen for start in range(done[row], starts)[:more]]:
            rows, places = np.transpose(jobs)
            new = scorer.run_task(controllers[rows], worlds, generation, world_of=places)
            outcomes[rows, places] = new[:, 0]
            outcomes[:] = outcomes[originals]

    for best, more in ROUNDS:
        try_best(scores(), is_original, best, more)
    for _ in range(CHALLENGES):
        hopes, retried = scores(failures=0), was_run(outcomes).sum(axis=1) > 1 + ROUNDS[0][1]
        try_best(hopes, is_original & retried & (hopes > scores().max()), 1, CHALLENGE_STARTS)
    return scores(), scorer.score(outcomes[:, :1], worlds[:1], generation)
