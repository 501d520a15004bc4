"""`quadbot evolve`."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from quadbot.cli import options as flags
from quadbot.cli.inspect import verdict_text
from quadbot.cli.output import say, show
from quadbot.cli.progress import progress
from quadbot.evolve.defaults import make_settings, start_vector
from quadbot.evolve.settings import (
    ENCODINGS,
    MAX_GENERATIONS,
    MAX_POPULATION,
    MIN_POPULATION,
    SEARCH_ENGINES,
    Settings,
)
from quadbot.evolve.settings.file import merged, read_settings
from quadbot.model.errors import InputError
from quadbot.model.gait import load_gait
from quadbot.model.robot_file import load_robot
from quadbot.model.schema import convert

if TYPE_CHECKING:
    from quadbot.evolve.run_folder import RunWriter
    from quadbot.evolve.run_folder.records import Generation, Result

_SETTING_FLAGS = ("robot", "encoding", "engine", "generations", "population", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--robot", help="a preset or a robot file (default: table)")
    parser.add_argument("--encoding", choices=ENCODINGS, help="default: hybrid, or hyperneat for paper")
    parser.add_argument(
        "--from",
        dest="start",
        type=Path,
        metavar="GAIT",
        help="refine this gait, for --robot or else its own robot",
    )
    add_search_arguments(parser)
    parser.add_argument("--seed", type=flags.seed, metavar="N", help="random seed (default: 0)")
    parser.add_argument("--resume", action="store_true", help="continue a run; more --generations extend it")


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that `study` shares."""
    parser.add_argument(
        "--engine", choices=SEARCH_ENGINES, help="physics engine of the search (default: batch)"
    )
    generations, population = (1, MAX_GENERATIONS), (MIN_POPULATION, MAX_POPULATION)
    parser.add_argument(
        "--generations", type=flags.bounded(int, *generations), metavar="N", help="number of generations"
    )
    parser.add_argument(
        "--population", type=flags.bounded(int, *population), metavar="N", help="genomes in a generation"
    )
    parser.add_argument(
        "--settings", type=Path, metavar="FILE", help="a TOML file of further settings; flags override it"
    )
    parser.add_argument("--workers", type=flags.workers, metavar="N", help="threads (default: all cores)")


def given_settings(options: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    """The changes in the settings file, and then those of the flags."""
    given = read_settings(options.settings) if options.settings else {}
    given |= {name: value for name in names if (value := getattr(options, name)) is not None}
    return given | {"robot": load_robot(given["robot"])} if "robot" in given else given


def changed_settings(settings: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    return merged(msgspec.to_builtins(settings), msgspec.to_builtins(changes))


def run(options: argparse.Namespace) -> int:
    from quadbot.evolve.run_folder import CHAMPION, open_run

    folder = shlex.quote(str(options.out))
    # The settings are stored before the slow imports, so that even an early kill can be resumed.
    with open_run(options.out, _settings(options), resume=options.resume) as writer:
        settings = writer.settings
        say(
            f"Evolving {settings.robot.name!r} with {settings.encoding} in the {settings.engine} engine, "
            f"seed {settings.seed}: {settings.population} genomes, "
            f"{writer.generation} of {settings.generations} generations done."
        )
        if settings.robot.servo.ideal:
            say(
                "Its servos are ideal, so the paper's search and fitness apply, with no load budget. "
                'For a real servo that is no Dynamixel, use model = "datasheet" (docs/robot.md).'
            )
        try:
            result = writer.result() or _complete(writer, options.workers)
        except KeyboardInterrupt:
            say(f"Stopped. Continue with: quadbot evolve --out {folder} --resume")
            raise

    champion = options.out / CHAMPION
    contract = load_gait(champion).contract
    figures = {
        **msgspec.structs.asdict(result.verdict),
        **msgspec.structs.asdict(result),
        "champion": champion,
    }
    del figures["verdict"], figures["format"]
    next_step = "simulate" if contract.refusal() else "deploy --mock"
    lines = [
        f"Champion: {champion}, from generation {result.champion_generation}",
        verdict_text(contract),
        f"Next: quadbot {next_step} {shlex.quote(str(champion))}",
        f"      quadbot report {folder}",
    ]
    show(options, {**figures, "refusal": contract.refusal()}, "\n".join(lines))
    return 0


def _settings(options: argparse.Namespace) -> Settings:
    """A resumed run keeps whatever no flag names."""
    from quadbot.evolve.run_folder import SETTINGS, RunFolder

    given = given_settings(options, _SETTING_FLAGS)
    if options.resume and (options.out / SETTINGS).exists():
        settings = convert(changed_settings(RunFolder(options.out).settings, given), Settings, options.out)
        if options.start and start_vector(settings, load_gait(options.start)) != settings.start:
            raise InputError(
                f"{options.out} did not start from {options.start}. Leave out --from, or use another folder."
            )
        return settings
    return make_settings(start=options.start, **given)


def _complete(writer: "RunWriter", workers: int | None) -> "Result":
    from quadbot.evolve.run import complete

    total, in_ode, task = writer.settings.generations, "", writer.settings.task
    with progress(total) as update:

        def observe(row: "Generation") -> None:
            nonlocal in_ode
            if row.ode_distance_m is not None and task != "commands":
                in_ode = f", best {row.ode_distance_m:.2f} m in ODE"
            # The paper's task pays for distance in any direction.
            progress_made = f"{row.best_distance_m:.2f} m" if task == "paper" else f"{row.speed_m_s:.2f} m/s"
            score = "steadying, score" if writer.settings.is_steadying(row.generation) else "score"
            figures = f"{score} {row.best_score:.2f}, {progress_made}, {row.fall_rate:.0%} end early"
            ending = "; ODE picks the champion" if row.generation == total else ""
            update(row.generation, f"generation {row.generation}/{total}, {figures}{in_ode}{ending}")

        return complete(
            writer, workers=workers, observer=observe, on_warning=lambda text: say(f"Warning: {text}")
        )
