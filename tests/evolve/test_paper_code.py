"""The search on the robot of the authors' code: its fitness, starts, pace of reversals and steadying."""

import csv

import numpy as np
import pytest
from msgspec.structs import replace

from quadbot.analysis.study_report import write_study_report
from quadbot.evolve.defaults import make_settings
from quadbot.evolve.run import evolve
from quadbot.evolve.run.fitness import built_in_score, paper_fitness
from quadbot.evolve.run.scoring import Scorer
from quadbot.evolve.run.search import Search
from quadbot.evolve.run.starts import was_run
from quadbot.evolve.run.verdict import verdict_worlds
from quadbot.evolve.study import run_study
from quadbot.evolve.study_plan import make_study
from quadbot.evolve.substrate import build_controllers, first_genomes
from quadbot.model.errors import InputError
from quadbot.sim.trials import OUTCOME, Ending
from quadbot.sim.worlds import nominal_world
from tests.evolve.small import JUDGING, brief_robot, contents, small_settings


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
    changes = {"encoding": "hybrid", "switch_generation": 2, "steady_after": 3}
    evolve(small_settings("paper-code", **changes), tmp_path / "whole")
    for length in (3, 5, 6):
        evolve(small_settings("paper-code", generations=length, **changes), tmp_path / "parts", resume=True)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


def test_steadying_leaves_the_generations_before_it_alone():
    searches = [Search(Scorer(small_settings("paper-code", steady_after=at), None, 1)) for at in (0, 2)]
    never, steadied = ([search.advance().best_score for _ in range(3)] for search in searches)
    assert steadied[:2] == never[:2]
    assert steadied[2] != never[2]


def test_both_encodings_are_steadied_alike():
    hyperneat, ftneat = (make_settings("paper-code", encoding=name) for name in ("hyperneat", "ftneat"))
    assert hyperneat.neat(500).power_octaves == ftneat.neat(500).power_octaves == 0
    assert replace(hyperneat.neat(501), add_node=0, add_link=0) == ftneat.neat(501) != ftneat.neat(500)


def test_steadying_prefers_a_run_that_is_far_from_ending():
    settings = make_settings("paper-code")
    outcomes = np.zeros((5, 1), OUTCOME)
    safe, standing, tilted, jittery, fallen = outcomes
    outcomes["forward_m"], outcomes["seconds"], outcomes["reversals"] = 6, 6, 700
    safe["forward_m"], standing["forward_m"], standing["reversals"] = 4, 0, 0
    tilted["rms_tilt_rad"], jittery["reversals"] = 0.2, 955
    fallen["ending"], fallen["seconds"] = Ending.FALL, 5.9
    before, after = (built_in_score(settings, outcomes, None, generation) for generation in (500, 501))
    assert (before[2:] > before[0]).all()
    assert after == pytest.approx([4, 0, 6 / np.e, 6 * (0.88 * 960 / 955) ** 6, 3 * 5.9 / 6])


def test_a_steadied_leader_has_had_every_start_and_keeps_getting_new_ones():
    settings = small_settings("paper-code", population=2, starts=16, steady_after=1)
    search, led_again = Search(Scorer(settings, None, 1)), 0
    search.advance()
    before = None
    for _ in range(8):
        search.advance()
        leader = search.leaders(1)[0].controller.tobytes()
        trials = search.stage.outcomes[search.stage.population.ranking[0]]
        assert was_run(trials).all()
        if before and before[0] == leader:
            led_again += 1
            assert trials[0] == before[1][0]
            assert (trials[1:12] == before[1][5:]).all()
            assert not np.isin(trials["forward_m"][12:], before[1]["forward_m"]).any()
        before = leader, trials.copy()
    assert led_again


def test_a_study_says_that_it_was_steadied_and_keeps_that_out_of_the_operators_figures(tmp_path):
    sizes = {"generations": 4, "population": 30, "starts": 4, "steady_after": 3, "judging": JUDGING}
    run_study(make_study(brief_robot("paper-code"), trials=1, **sizes), tmp_path)
    write_study_report(tmp_path)
    assert "After generation 3 the search steadies" in (tmp_path / "report.html").read_text()
    assert "steadying" in (tmp_path / "fig3-ode.svg").read_text()
    with (tmp_path / "generations.csv").open() as file:
        assert {row["generation"] for row in csv.DictReader(file) if int(row["mutants"])} == {"2", "3"}


def test_steadying_is_refused_with_one_start():
    with pytest.raises(InputError, match="steady_after = 0"):
        make_settings("paper-code", starts=1)


def test_starts_are_refused_beside_random_worlds():
    with pytest.raises(InputError, match="starts = 1"):
        make_settings("paper-code", worlds=2)
