"""The `quadbot` command. It imports only the module of the command that runs."""

import argparse
import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from quadbot.model.errors import InputError, QuadbotError

COMMANDS = {
    "evolve": "evolve a gait and write DIR/champion.onnx",
    "simulate": "run a gait in a physics engine",
    "deploy": "run a gait on the robot, or on a virtual one with --mock",
    "drive": "drive the robot with keys, a gamepad or a phone, or a virtual one with --mock",
    "compare": "compare a logged run with its simulation, or with another log",
    "identify": "fit a robot file's physical parameters to measurements",
    "inspect": "show what a gait file contains",
    "export": "write a generation's best controller as a gait file, or a log as CSV",
    "report": "write an HTML report on an evolution run",
    "robot": "print or draw a robot, or import one from URDF, xacro or MJCF",
    "study": "repeat the paper's experiment over many trials",
    "mock": "serve a virtual robot on two pseudo-terminals",
    "setup": "find the ports and give the servos their IDs",
    "calibrate": "measure joint zeros and directions, foot switches and the IMU's mounting",
    "doctor": "check the robot without moving it",
    "release": "switch the servos' torque off",
    "flash": "build the sensor board's firmware and upload it",
}
SIGNAL_EXIT_BASE = 128


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="quadbot", description="Take a walking gait from evolution to a real robot."
    )
    parser.add_argument("--version", action="version", version=_version() if "--version" in arguments else "")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in arguments[:1]:
            module = importlib.import_module(f"quadbot.cli.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print only JSON, one object per line")
            command.set_defaults(run=module.run)
    return parser.parse_args(arguments)


def _version() -> str:
    from importlib.metadata import version  # it would slow every start

    return f"quadbot {version('quadbot')}"


def _open_closed_streams() -> None:
    """Give each the null device. The next file opened, such as a serial port, would take its number."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))


def _drop_unwritable_output() -> None:
    """Python would otherwise fail again when it flushes the stream at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _complain(message: str) -> None:
    with contextlib.suppress(OSError):
        print(f"quadbot: {message}", file=sys.stderr)
    _drop_unwritable_output()


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        _open_closed_streams()
        # What is printed may be saved as a robot file or JSON, and both are UTF-8 in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        options = parse(arguments)
        if sys.stderr.isatty():
            from quadbot.cli.progress import show_compiling

            show_compiling()
        code: int = options.run(options)
        sys.stdout.flush()
        return code
    except QuadbotError as error:
        _complain(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return SIGNAL_EXIT_BASE + signal.SIGINT
    except BrokenPipeError:
        _drop_unwritable_output()
        return SIGNAL_EXIT_BASE + signal.SIGPIPE
    except OSError as error:
        _complain(f"{error}. Check the path, its permissions and the free space.")
        return InputError.exit_code
