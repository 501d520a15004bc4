"""Every command and example in the docs runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What takes minutes runs at a reduced size.
REDUCED = (
    (r"^(quadbot (?:evolve|study) (?!.*--generations)[^#\n]*)", r"\1 --generations 3"),
    (r"^(quadbot evolve [^#\n]*)", r"\1 --population 32 "),
    (r"^(quadbot deploy (?!.*--seconds)(?!.*--chirp)[^#\n]*)", r"\1 --seconds 2"),
    # In virtual time, so that a busy machine cannot trip a guard.
    (r"^(quadbot deploy (?=.*--mock)(?!.*--lockstep)[^#\n]*)", r"\1 --lockstep"),
)
# A full verdict takes ten seconds, however short the run. Each Python that a block starts loads this.
FEWER_VERDICT_WORLDS = """
from quadbot.evolve.defaults import _TASKS

for task in ("commands", "straight"):
    _TASKS[task]["judging"]["verdict_worlds"] = 4
"""


def pages(chosen):
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages([page for page in PAGES if BLOCK.search(page.read_text())])
def test_its_blocks_run_in_order(page, tmp_path):
    shutil.copy(ROOT / "quadbot/gaits/table.onnx", tmp_path / "champion.onnx")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "checkout").symlink_to(ROOT)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CONFIG_HOME": str(tmp_path / "config")}
    if re.search(r"evolve|Problem", page.read_text()):
        (tmp_path / "start").mkdir()
        (tmp_path / "start" / "sitecustomize.py").write_text(FEWER_VERDICT_WORLDS)
        environment["PYTHONPATH"] = str(tmp_path / "start")
    for language, code in BLOCK.findall(page.read_text()):
        code = code.replace("quadbot/gaits/", "checkout/quadbot/gaits/")
        for pattern, smaller in REDUCED:
            code = re.sub(pattern, smaller, code, flags=re.MULTILINE)
        command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
        ran = subprocess.run(
            [*command, code], cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert ran.returncode == 0, f"{code}\n{ran.stdout}\n{ran.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages(PAGES)
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
