"""`quadbot study`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

import msgspec

from quadbot.cli import options as flags
from quadbot.cli.evolve import add_search_arguments, changed_settings, given_settings
from quadbot.cli.output import say, show
from quadbot.cli.progress import duration, progress
from quadbot.evolve.settings import ENCODINGS
from quadbot.evolve.study_plan import (
    MAX_TRIALS,
    PAPER_ENCODINGS,
    PAPER_TRIALS,
    STUDY,
    VARIANTS,
    Study,
    make_study,
    read_study,
)
from quadbot.model.schema import convert

_SETTING_FLAGS = ("robot", "engine", "generations", "population", "seed")
# A treatment that is added later shares these.
_SHARED = ("switch_generation", "starts", "spare_reversals", "steady_after")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--robot", help="paper, paper-code, another preset or a robot file (default: paper)")
    parser.add_argument(
        "--trials",
        type=flags.bounded(int, 1, MAX_TRIALS),
        metavar="N",
        help=f"runs of each encoding and variant (default: {PAPER_TRIALS})",
    )
    parser.add_argument(
        "--encodings",
        nargs="+",
        choices=ENCODINGS,
        help=f"genome encodings to compare (default: {' '.join(PAPER_ENCODINGS)})",
    )
    parser.add_argument(
        "--variants",
        nargs="+",
        choices=VARIANTS,
        metavar="NAME",
        help=f"side experiments, any of: {', '.join(VARIANTS)}",
    )
    add_search_arguments(parser)
    parser.add_argument(
        "--seed", type=flags.seed, metavar="N", help="random seed of the first trial (default: 0)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on this Dask scheduler")
    parser.add_argument(
        "--resume", action="store_true", help="continue a study; more trials or generations extend it"
    )


def run(options: argparse.Namespace) -> int:
    plan = _plan(options)

    from quadbot.evolve.study import expected_seconds, open_study, run_missing

    common = plan.common
    with open_study(plan, options.out, resume=options.resume) as done:
        total = len(done) * common.generations
        names = ", ".join(treatment.name for treatment in plan.treatments)
        say(f"{plan.trials} trials each of {names}: {sum(done.values()):,} of {total:,} generations done.")
        if left := total - sum(done.values()):
            cores = 1 if options.scheduler else options.workers
            where = "one such core (divide by the cluster's threads)" if options.scheduler else "this machine"
            least, most = map(duration, expected_seconds(common, left, cores))
            say(f"Expected time on {where}: {least} if robots keep falling early, {most} if none falls.")
        try:
            with progress(total) as update:

                def observe(path: Path, generation: int) -> None:
                    done[path] = generation
                    so_far = sum(done.values())
                    update(so_far, f"{path.relative_to(options.out)}, {so_far:,}/{total:,} generations")

                run_missing(plan, options.out, options.workers, options.scheduler, observe)
            say("Scoring the champions in ODE and writing the report.")

            from quadbot.analysis.study_report import REPORT, report_study, summary_text

            summaries, findings = report_study(options.out, options.workers)
        except KeyboardInterrupt:
            say(f"Stopped. Continue with: quadbot study --out {shlex.quote(str(options.out))} --resume")
            raise
    report = options.out / REPORT
    figures = {"trials": plan.trials, "generations": common.generations, "treatments": summaries}
    lines = [summary_text(summaries), *findings, f"Report: {report}"]
    show(options, {**figures, "findings": findings, "report": report}, "\n".join(lines))
    return 0


def _plan(options: argparse.Namespace) -> Study:
    """The study to run. With --resume, stored settings are kept unless a flag overrides them."""
    given = given_settings(options, _SETTING_FLAGS)
    if encoding := given.pop("encoding", None):
        options.encodings = options.encodings or [encoding]
    if not (options.resume and (options.out / STUDY).exists()):
        shape = {
            name: value for name in ("trials", "encodings", "variants") if (value := getattr(options, name))
        }
        return make_study(**given, **shape)

    old = read_study(options.out)
    shared = {name: getattr(old.common, name) for name in (*_SETTING_FLAGS, *_SHARED)} | given
    stored = {(treatment.variant, treatment.settings.encoding): treatment for treatment in old.treatments}
    wanted = [
        (variant, encoding)
        for variant in options.variants or dict.fromkeys(variant for variant, _ in stored)
        for encoding in options.encodings or dict.fromkeys(encoding for _, encoding in stored)
    ]
    treatments: list[dict[str, Any]] = []
    for variant, encoding in wanted if options.variants or options.encodings else stored:
        known = stored.get((variant, encoding))
        treatment = known or make_study(**shared, encodings=[encoding], variants=[variant]).treatments[0]
        treatments.append({"variant": variant, "settings": changed_settings(treatment.settings, given)})
    plain = {"trials": options.trials or old.trials, "treatments": treatments}
    return convert(msgspec.to_builtins(plain), Study, options.out)
