"""Tell a file's format from its content, and read it as a tree of bodies."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from quadbot.importing.tree import Body, Findings, Unfit
from quadbot.model.errors import InputError
from quadbot.model.files import MEGABYTE, read_bytes

LIMIT_BYTES = 5 * MEGABYTE
MAX_DEPTH = 100


def read_tree(path: Path, arguments: Mapping[str, str], findings: Findings) -> tuple[str, Body]:
    """The robot's name and its root. `arguments` are xacro's."""
    data = read_bytes(path, "URDF, xacro or MJCF file", LIMIT_BYTES)
    xml = _parsed(data)
    if xml.tag == "mujoco":
        _require("mujoco")
        from quadbot.importing.mjcf_file import read_mjcf

        return xml.get("model") or path.stem, read_mjcf(path, findings)
    if xml.tag != "robot":
        raise Unfit(
            f"it begins with <{xml.tag:.40}>, and not with URDF's <robot> or MJCF's <mujoco>. Convert it."
        )
    _require("xacro", "simpleeval", "yourdfpy")
    from quadbot.importing.urdf_file import read_urdf
    from quadbot.importing.xacro_file import expand_xacro

    if b"${" in data or b"$(" in data or any("xacro" in element.tag for element in xml.iter()):
        xml = _parsed(expand_xacro(path, arguments, findings))
    return xml.get("name") or path.stem, read_urdf(xml, path, findings)


def _parsed(data: bytes) -> Element:
    try:
        xml = fromstring(data)
    except (ParseError, ValueError, LookupError) as error:
        raise Unfit(
            f"it is not valid XML: {error}. Mend that, or give a URDF, xacro or MJCF file."
        ) from error
    level = [xml]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise Unfit(f"its tags nest over {MAX_DEPTH} deep. Check that it is the right file.")
    return xml


def _require(*libraries: str) -> None:
    if missing := [name for name in libraries if not find_spec(name)]:
        raise InputError(
            f'Importing needs {", ".join(missing)}. In the checkout, run: pip install -e ".[import]"'
        )
