import csv
import json
import math
import os
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from distributed import LocalCluster
from scipy.stats import mannwhitneyu

from quadbot.analysis.study_report.findings import sample_warning, winners
from quadbot.analysis.study_report.statistics import (
    CHAMPION_MEASURE,
    RankSumTest,
    higher_share,
    pairs,
    rank_sum_p,
)
from quadbot.cli.main import main
from quadbot.evolve.lineage import Birth
from quadbot.evolve.run import evolve
from quadbot.evolve.run_folder import RunFolder
from quadbot.evolve.study import cluster, run_study
from quadbot.evolve.study_plan import make_study, read_study
from quadbot.model.errors import InputError
from tests.evolve.small import JUDGING, brief_robot, contents

SAMPLE = Path(__file__).parents[1] / "samples" / "study-1"


def small_study(**changes):
    sizes = {"trials": 2, "generations": 5, "population": 12, "switch_generation": 2, "judging": JUDGING}
    return make_study(brief_robot("paper"), **sizes | changes)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    run_study(small_study(), folder)
    return folder


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_default_is_the_papers_experiment():
    study = make_study()
    common = study.common
    assert (study.trials, common.generations, common.population, common.robot.name) == (
        50,
        1000,
        150,
        "paper",
    )
    assert [treatment.name for treatment in study.treatments] == ["hyperneat", "ftneat"]


def test_a_trial_is_an_ordinary_run(local, tmp_path):
    evolve(small_study().treatments[1].trial(2), tmp_path)
    assert contents(tmp_path) == contents(local / "ftneat" / "trial-002")


def test_a_study_that_is_stopped_and_extended_equals_an_unbroken_one(local, tmp_path):
    def stop(path, generation):
        if generation == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(small_study(trials=1, generations=3, encodings=["hyperneat"]), tmp_path, observer=stop)
    flags = ["study", "--out", str(tmp_path), "--resume"]
    assert main(flags) == 0
    run_study(small_study(trials=1, generations=3), tmp_path, resume=True)
    assert main([*flags, "--trials", "2", "--generations", "5"]) == 0
    assert contents(local).items() <= contents(tmp_path).items()


def test_the_tables_agree_with_the_runs(local, tmp_path, capsys):
    folder = shutil.copytree(local, tmp_path / "study")
    assert (
        main(["study", "--out", str(folder), "--resume", "--variants", "standard", "mutation-only", "--json"])
        == 0
    )
    output = capsys.readouterr()
    assert output.err.index("Expected time") < output.err.index("trial-001")
    summaries = {summary["treatment"]: summary for summary in json.loads(output.out)["treatments"]}
    runs = [RunFolder(folder / "ftneat" / f"trial-00{number}") for number in (1, 2)]
    distances = [run.result().verdict.distance_m for run in runs]
    assert summaries["ftneat"]["champion_ode_m"] == pytest.approx(np.mean(distances))
    assert summaries["ftneat"]["champion_ode_error_m"] == pytest.approx(abs(distances[0] - distances[1]) / 2)
    assert summaries["ftneat"]["mutants"] == sum(
        (run.births()["kind"] == Birth.MUTATION).sum() for run in runs
    )
    assert (
        summaries["hyperneat-mutation-only"]["crossover_children"]
        == 0
        < summaries["hyperneat"]["crossover_children"]
    )
    assert len(table(folder / "trials.csv")) == 8
    assert len(table(folder / "generations.csv")) == 8 * 5
    assert len(table(folder / "generation-tests.csv")) == 4 * 5
    page = (folder / "report.html").read_text()
    assert all(f"Fig. {number}" in page for number in range(3, 8))
    assert "Too few trials for significance" in page
    for name in ("fig3-batch", "fig3-ode", "fig3-p-ode", "fig5-ftneat", "fig6-histogram", "fig7-hyperneat"):
        assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")


def test_no_report_hides_an_early_ending(tmp_path, capsys):
    """One of this study's HyperNEAT champions falls, and the other changes direction too often."""
    folder = shutil.copytree(SAMPLE.with_name("finished-study-1"), tmp_path / "study")
    assert main(["study", "--out", str(folder), "--resume"]) == 0
    text = capsys.readouterr().out
    assert text.count("100% of their trials end early") == 2
    assert "No winner between hyperneat and ftneat" in text
    assert main(["report", str(folder / "hyperneat" / "trial-002"), "--out", str(tmp_path / "run.html")]) == 0
    page = (tmp_path / "run.html").read_text()
    assert 'class="verdict warning"' in page
    assert "goes 0.29 m, and after 0.41 s its joints changed direction too often" in page


def test_the_winner_may_be_the_second_treatment():
    # One outlier lifts the first's mean, but the test judges ranks.
    figures = {"first_mean": 2.1, "second_mean": 2.0, "p": 0.01, "engine": "ode", "first_higher": 0.2}
    (finding,) = winners([RankSumTest(first="a", second="b", measure=CHAMPION_MEASURE, **figures)])
    assert finding == (
        "b beats a: champions go 2.00 m against 2.10 m in ODE, and further in 80% of the pairs of trials "
        "(p = 0.01)."
    )
    assert "significance" in sample_warning(3)
    assert "the paper's p" in sample_warning(4)
    assert sample_warning(20) is None


def test_the_rank_sum_test_gives_the_textbook_values():
    assert rank_sum_p([1, 2, 3], [4, 5, 6, math.nan]) == pytest.approx(2 / math.comb(6, 3))
    assert rank_sum_p([1, 1], [1, 1]) == 1
    assert math.isnan(rank_sum_p([math.nan], [1]))


def test_the_share_of_higher_pairs_is_scipys_statistic():
    first, second = np.random.default_rng(0).integers(0, 5, (2, 9, 20))
    assert higher_share(first, second[:7]) == pytest.approx(mannwhitneyu(first, second[:7]).statistic / 63)


def test_treatments_are_compared_when_one_thing_differs():
    assert pairs(make_study(variants=["standard", "no-sine"])) == [
        ("hyperneat", "ftneat"),
        ("hyperneat", "hyperneat-no-sine"),
        ("ftneat", "ftneat-no-sine"),
        ("hyperneat-no-sine", "ftneat-no-sine"),
    ]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ([], "Add --resume"),
        (["--resume", "--population", "20"], "population = 12, not 20"),
        (["--resume", "--generations", "4"], "already has 5 generations"),
        (["--resume", "--encodings", "ftneat", "ftneat"], "Name each once"),
        (["--resume", "--seed", str(2**32 - 1)], "smaller first seed"),
    ],
)
def test_a_stored_study_is_not_harmed(local, capsys, flags, named):
    before = contents(local)
    assert main(["study", "--out", str(local), *flags]) == 2
    assert named in capsys.readouterr().err
    assert contents(local) == before


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"format": 1', '"format": 2', "Upgrade quadbot"),
        ('"trials"', '"trails"', "Did you mean trials"),
        ('"standard"', '"../outside"', "variant"),
        ('"trials": 2', '"trials": ', "no whole study file"),
    ],
)
def test_a_damaged_study_file_is_named(local, tmp_path, old, new, named):
    (tmp_path / "study.json").write_text((local / "study.json").read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=named):
        read_study(tmp_path)


def test_the_sample_study_still_opens():
    assert read_study(SAMPLE).treatments[0].name == "hyperneat"


def test_a_cluster_that_loses_a_worker_gives_the_local_results(local, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "TASK_GENERATIONS", 2)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as dask:
        killed = []

        def kill_a_busy_worker(path, generation):
            busy = [worker.name for worker in list(dask.scheduler.workers.values()) if worker.processing]
            if busy and not killed:
                killed.append(dask.workers[busy[0]].pid)
                os.kill(killed[0], signal.SIGKILL)

        run_study(small_study(), tmp_path, scheduler=dask.scheduler_address, observer=kill_a_busy_worker)
    assert killed
    assert contents(tmp_path) == contents(local)


def test_an_address_of_the_wrong_kind_is_named(tmp_path):
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        run_study(small_study(), tmp_path, scheduler="nonsense://")
