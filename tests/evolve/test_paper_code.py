"""The search on the robot of the authors' code: its fitness, its starts and its pace of reversals."""

import numpy as np
import pytest

from quadbot.evolve.defaults import make_settings
from quadbot.evolve.run import evolve
from quadbot.evolve.run.fitness import paper_fitness
from quadbot.evolve.run.scoring import Scorer
from quadbot.evolve.run.search import Search
from quadbot.evolve.run.starts import was_run
from quadbot.evolve.run.verdict import verdict_worlds
from quadbot.evolve.substrate import build_controllers, first_genomes
from quadbot.model.errors import InputError
from quadbot.sim.trials import OUTCOME, Ending
from quadbot.sim.worlds import nominal_world
from tests.evolve.small import contents, small_settings


def test_the_fitness_is_the_authors():
    outcomes = np.zeros((3, 1), OUTCOME)
    outcomes["forward_m"], outcomes["sideways_m"], outcomes["distance_m"] = -1, 2, 9
    outcomes["reversals"][:, 0] = 0, 960, 961
    fitness = 2 ** paper_fitness(make_settings("paper-code").robot, outcomes)
    assert fitness == pytest.approx([1 + 2**5, 1 + 2**5, 1.001])


def test_a_leader_earns_its_score_over_several_starts():
    settings = small_settings("paper-code", population=40, starts=8)
    search = Search(Scorer(settings, None, 1))
    for _ in range(4):
        row = search.advance()
    stage = search.stage
    counts, best = was_run(stage.outcomes).sum(axis=1), stage.population.ranking[0]
    assert counts.min() == 1
    assert 6 <= counts[best] <= 8
    trials = stage.outcomes[best, : counts[best]]
    assert len(set(trials["distance_m"])) == len(trials)
    each = paper_fitness(settings.robot, trials[:, None])
    assert row.best_score == pytest.approx(each.sum() / (len(each) + 1))
    assert stage.population.births["score"][best] == pytest.approx(each[0])


def test_only_the_search_stops_a_trial_ahead_of_its_pace():
    settings = make_settings("paper-code", population=24)
    scorer, world = Scorer(settings, None, 1), nominal_world(settings.robot)
    randoms = build_controllers(first_genomes(settings, np.random.default_rng(0)), settings, 1)
    paced, whole = (scorer.run_task(randoms, world, 1, engine)[:, 0] for engine in (None, "batch"))
    stopped = paced["steps"] < whole["steps"]
    assert 0 < stopped.sum() < len(stopped)
    assert (paced["ending"][stopped] == Ending.REVERSALS).all()
    ahead = paced["reversals"] - (120 + (960 - 120) * paced["seconds"] / 6)
    assert (ahead[stopped] > 0).all()
    assert (ahead <= 12).all()


def test_the_verdict_leaves_out_the_world_in_which_the_champion_was_picked():
    worlds = verdict_worlds(Scorer(make_settings("paper-code"), None, 1), 1)
    assert worlds["start_error_rad"].any(axis=1).all()


def test_a_resumed_hybrid_equals_an_unbroken_one(tmp_path):
    changes = {"encoding": "hybrid", "switch_generation": 2}
    evolve(small_settings("paper-code", **changes), tmp_path / "whole")
    evolve(small_settings("paper-code", generations=3, **changes), tmp_path / "parts")
    evolve(small_settings("paper-code", **changes), tmp_path / "parts", resume=True)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


def test_starts_are_refused_beside_random_worlds():
    with pytest.raises(InputError, match="starts = 1"):
        make_settings("paper-code", worlds=2)
