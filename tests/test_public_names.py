"""The names that `import quadbot` offers."""

import ast
import inspect
import subprocess
import sys
from importlib.metadata import version

import pytest

import quadbot
from quadbot.model.robot_file import robot_toml

HEAVY = {"numba", "llvmlite", "scipy", "matplotlib", "plotly", "PIL", "mujoco", "onnx"}


def loaded_by(code):
    script = f"import sys, quadbot; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_import_and_dir_load_nothing():
    loaded = loaded_by("assert {'deploy', 'evolve', 'InputError'} <= set(dir(quadbot))")
    assert not {name for name in loaded if name.startswith(("quadbot.", "numpy"))}


def test_what_a_robot_needs_loads_no_numba_scipy_or_plotting():
    loaded = loaded_by(
        "quadbot.deploy, quadbot.connect, quadbot.load_gait, quadbot.load_robot, quadbot.HardwareError"
    )
    assert "quadbot.robot.deployment" in loaded and not loaded & HEAVY


def test_evolve_needs_no_import_of_its_own():
    assert "quadbot.evolve.run" in loaded_by("assert callable(quadbot.evolve.evolve)")


def test_a_type_checker_sees_the_same_names_as_a_program():
    block = next(node for node in ast.parse(inspect.getsource(quadbot)).body if isinstance(node, ast.If))
    for_type_checker = {}
    exec(ast.unparse(block.body), {}, for_type_checker)
    assert for_type_checker == {name: getattr(quadbot, name) for name in quadbot.__all__}


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(quadbot, "simulat")


def test_virtual_robot_takes_a_robot_a_preset_a_path_or_nothing(tmp_path):
    table, path = quadbot.load_robot("table"), tmp_path / "robot.toml"
    path.write_text(robot_toml(table))
    for arguments in ((), (table,), ("table",), (path,), (str(path),)):
        with quadbot.virtual_robot(*arguments, engine="held", lockstep=True) as mock:
            assert mock.calibration.robot == table
    with pytest.raises(quadbot.InputError, match="Did you mean table"), quadbot.virtual_robot("tabel"):
        pass


def test_the_mock_gives_its_rig_and_describes_itself_in_a_line():
    with quadbot.virtual_robot(engine="held", lockstep=True, baud=2_000_000, faults=["dead:5"]) as mock:
        rig = mock.rig
    assert all(getattr(rig, name) == getattr(mock, name) for name in vars(rig))
    assert f"on {mock.servo_port} at 2,000,000 baud" in repr(mock) and len(repr(mock)) < 120
    assert "did not fall" in repr(mock.truth) and "dead:5" in repr(mock.truth) and len(repr(mock.truth)) < 120


def test_the_command_gives_its_version():
    shown = subprocess.run([sys.executable, "-m", "quadbot", "--version"], capture_output=True, text=True)
    assert shown.stdout == f"quadbot {version('quadbot')}\n"
