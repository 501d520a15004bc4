"""Remakes the pictures of paper.md from finished studies of `paper-code` and `paper`."""

import argparse
import csv
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from quadbot.analysis.pictures import draw_robot, stamp
from quadbot.analysis.pictures.gif import FRAME_S, camera_path, encode_gif, shared_palette
from quadbot.analysis.pose import poses_of
from quadbot.analysis.study_report.trials import walk_in_ode
from quadbot.evolve.run_folder import CHAMPION
from quadbot.evolve.study_plan import Treatment, read_study
from quadbot.export.onnx_gait import read_controller
from quadbot.model.floor import Floor
from quadbot.model.gait import load_gait

IMAGES = Path(__file__).with_name("images")
SIZE = (240, 140)


def median_walk(folder: Path, treatment: Treatment) -> list[Image.Image]:
    """The champion of Fig. 4 in ODE. After an early ending, its last frame stays."""
    with (folder / "trials.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["treatment"] == treatment.name]
    median = sorted(rows, key=lambda row: float(row["champion_ode_m"]))[(len(rows) - 1) // 2]
    gait = load_gait(treatment.folder(folder, int(median["trial"])) / CHAMPION)
    robot = gait.contract.robot
    _, ticks = walk_in_ode(robot, read_controller(gait))
    shown = np.arange(0, robot.trial.seconds, FRAME_S) / robot.control.period_s
    ticks = ticks[shown.round().astype(int).clip(max=len(ticks) - 1)]
    poses, frames = poses_of(robot, ticks), []
    for pose, focus, tick in zip(poses, camera_path(poses["position_m"]), ticks, strict=True):
        frames.append(draw_robot(robot, pose, focus, SIZE))
        distance_m = np.hypot(*pose["position_m"][:2])
        stamp(frames[-1], f"{treatment.name} in ODE: {tick['time_s']:.1f} s, {distance_m:.1f} m")
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("code", type=Path, help="the study of paper-code")
    parser.add_argument("text", type=Path, help="the study of paper")
    options = parser.parse_args()
    folder = options.code
    for name in ("fig3-ode.svg", "fig3-batch.svg"):
        shutil.copy(folder / name, IMAGES / f"paper-{name}")
        shutil.copy(options.text / name, IMAGES / f"paper-text-{name}")
    for figure in folder.glob("fig[45]-*"):
        shutil.copy(figure, IMAGES / f"paper-{figure.name}")
    walks = [median_walk(folder, treatment) for treatment in read_study(folder).treatments]
    frames = [Image.fromarray(np.hstack(side_by_side)) for side_by_side in zip(*walks, strict=True)]
    (IMAGES / "paper-champions.gif").write_bytes(encode_gif(shared_palette(frames, Floor())))


if __name__ == "__main__":
    main()
