"""The HTML page of an evolution run, finished or not: its progress, and its champion's walk and network."""

from pathlib import Path

from quadbot.analysis.gait_metrics import measure_gait
from quadbot.analysis.pages import ENGINE_NAMES, check_page_path, format_number, run_charts, write_page
from quadbot.analysis.pages.cppn_chart import cppn_caption, cppn_chart
from quadbot.analysis.pages.player_data import PlayerRobot, pack_player_data
from quadbot.analysis.pages.weight_charts import weight_charts
from quadbot.analysis.pose import with_footfalls
from quadbot.evolve.run_folder import CHAMPION, RunFolder
from quadbot.evolve.run_folder.records import Result
from quadbot.evolve.settings import Settings
from quadbot.export.onnx_gait import read_controller
from quadbot.model.errors import InputError
from quadbot.model.gait import load_gait
from quadbot.model.gait.contract import CONDITION_HEADINGS, Verdict
from quadbot.model.log import Log
from quadbot.sim.trace import ENDING_WORDS, simulate_log
from quadbot.sim.trials import Ending

MAX_WALK_S = 30.0


def write_run_page(folder: Path, path: Path) -> None:
    check_page_path(path)
    run = RunFolder(folder)
    history, result, robot = run.history(), run.result(), run.settings.robot
    if not history:
        raise InputError(f"{folder} has no generation yet. Wait, or continue with `quadbot evolve --resume`.")
    gait = load_gait(folder / CHAMPION) if result else None
    controller = read_controller(gait) if gait else run.bests()[-1:]
    walk = simulate_log(robot, controller, b"", seconds=min(robot.trial.seconds, MAX_WALK_S))
    metrics, cppn = (
        measure_gait(walk.header.robot, with_footfalls(walk.header.robot, walk.ticks)),
        run.champion_cppn() if result else None,
    )
    label = "Champion" if result else f"Best of generation {len(history)}"
    note = " ".join(["simulated in ODE, in the nominal world.", *(event.message for event in walk.events)])
    engine = run.settings.engine
    has_speed = history[0].speed_m_s is not None and run.settings.task != "paper"  # it goes in any direction
    curves = {
        "fitness": run_charts.fitness_chart(history, engine),
        "distance": run_charts.distance_chart(history, engine),
        "species": run_charts.species_chart(history) if history[0].species else None,
        "speed": run_charts.speed_chart(history) if has_speed else None,
        "falls": run_charts.falls_chart(history) if history[0].fall_rate is not None else None,
    }
    write_page(
        path,
        "run.html",
        title=folder.resolve().name,
        settings=run.settings,
        generation=len(history),
        engine=ENGINE_NAMES[engine],
        result=result,
        outcome=_outcome(result.verdict, walk) if result else None,
        refusal=gait.contract.refusal() if gait else None,
        headlines=[
            *(_headlines(run.settings, result) if result else ()),
            ("Gait", metrics.name, format_number(metrics.stride_hz, ".2f", " strides per second")),
            ("Leg coordination", format_number(metrics.coordination), "0 is none, 1 is in step"),
        ],
        recording=pack_player_data([PlayerRobot(label, note, robot, walk.ticks)], robot.control.period_s, {}),
        cppn=(cppn_caption(cppn), cppn_chart(cppn)) if cppn and cppn.nodes else None,
        weights=weight_charts(run.settings, controller[0]),
        condition_headings=CONDITION_HEADINGS,
        command_range=gait.contract.command_range if gait else None,
        **{
            name: chart and run_charts.with_stages(chart, run.settings, len(history))
            for name, chart in curves.items()
        },
    )


def _outcome(verdict: Verdict, walk: Log) -> str:
    """The champion's distance, which counts as covered in the full time only if no trial ended early."""
    goes = f"The champion goes {verdict.distance_m:.2f} m"
    if not verdict.fall_rate:
        return f"{goes} in {verdict.seconds:g} s"
    if verdict.worlds == 1 and walk.events:
        ending = walk.events[0]
        return f"{goes}, and after {ending.time_s:.2f} s {ENDING_WORDS[Ending[ending.kind.upper()]]}"
    early = round(verdict.fall_rate * verdict.worlds)
    return f"{goes}, and stops before {verdict.seconds:g} s in {early} of {verdict.worlds} trials"


def _headlines(settings: Settings, result: Result) -> list[tuple[str, str, str]]:
    verdict, robot = result.verdict, settings.robot
    return [
        (
            "Distance in ODE",
            f"{verdict.distance_m:.2f} m",
            f"{result.search_distance_m:.2f} m in {ENGINE_NAMES[settings.engine]}",
        ),
        (
            "Forward speed in ODE",
            format_number(verdict.speed_m_s, ".2f", " m/s"),
            f"± {verdict.speed_spread_m_s:.2f} over the trials"
            if verdict.worlds > 1
            else "over the full time",
        ),
        ("Trials cut short", f"{verdict.fall_rate:.0%}", f"of {verdict.worlds}, by a fall or a stop rule"),
        (
            "Worst joint's load",
            f"{verdict.rms_load:.0%}",
            f"of stall; the budget is {robot.trial.load_budget:.0%}",
        ),
    ]
