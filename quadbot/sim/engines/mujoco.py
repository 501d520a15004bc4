"""MuJoCo as a stand-in for reality: its own dynamics and default contacts, under the shared servo model."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from msgspec.structs import replace
from numba.core import types
from numba.core.typing import signature

from quadbot.export.mjcf import robot_mjcf
from quadbot.model.anatomy import GRAVITY_M_S2, JOINTS, KNEE, LEGS
from quadbot.model.errors import InputError
from quadbot.model.links import LinkTable
from quadbot.model.robot import Robot
from quadbot.sim.engines.loop import Jobs, physics_step, trial_loop
from quadbot.sim.engines.scene import Scene
from quadbot.sim.rules import is_stable
from quadbot.sim.servo import soften_to_limits
from quadbot.sim.simd.blocks import Memory
from quadbot.sim.simd.compiling import compiled, entry_point, inlined
from quadbot.sim.simd.vectors import components, project, three
from quadbot.sim.state import State, TrialPlan, state_in
from quadbot.sim.terrain import cell_centre_m

try:
    import mujoco
except ImportError as error:
    raise InputError('MuJoCo is not installed. In the checkout, run: pip install -e ".[mujoco]"') from error

binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("libmujoco.*"))))
_mj_step: Any = types.ExternalFunction("mj_step", signature(types.void, types.intp, types.intp))
_FREE_POSITIONS, _FREE_RATES = 7, 6
_IMMOVABLE = 1e9


class _Handles(NamedTuple):
    model: int
    data: int
    qpos: Memory
    qvel: Memory
    force: Memory
    armature: Memory
    cells_m: Memory  # (columns, rows, 3): the places of a square of an uneven floor's cells


@inlined
def _move_cells(state: State, cells_m: Memory) -> None:
    """Keep the square of cells under the robot."""
    floor, (x, y, _), side = state.world.floor, components(state.body.position_m), len(cells_m)
    first_column = np.rint((x - floor.origin_x_m) / floor.cell_m - side / 2)
    first_row = np.rint((y - floor.origin_y_m) / floor.cell_m - side / 2)
    for column in range(side):
        for row in range(side):
            centre = cells_m[column, row]
            centre[0], centre[1], centre[2] = cell_centre_m(floor, first_column + column, first_row + row)


@compiled
def _step(state: State, handles: _Handles, plan: TrialPlan) -> None:
    if not is_stable(state):
        return
    body, servos, qpos, qvel = state.body, state.servos, handles.qpos, handles.qvel
    soften_to_limits(state, plan)
    for joint in range(JOINTS):
        # Implicit damping is the same as this armature, and MuJoCo's contact solver then knows of it.
        handles.armature[_FREE_RATES + joint] = servos.damping[joint] * plan.step_s
        handles.force[_FREE_RATES + joint] = (
            servos.drive[joint] - servos.damping[joint] * body.rate_rad_s[joint]
        )
    handles.force[0], handles.force[1], handles.force[2] = components(body.push_n)
    for leg in range(LEGS):
        body.contact[leg] = state.pose.foot_depth_m[leg] >= 0
    body.down = state.pose.clearance_m <= 0
    _move_cells(state, handles.cells_m)
    _mj_step(handles.model, handles.data)
    body.position_m, body.quaternion_w, body.quaternion_xyz = three(qpos, 0), qpos[3], three(qpos, 4)
    body.velocity_m_s, body.spin_rad_s = three(qvel, 0), project(state.pose.world_axes, three(qvel, 3))
    for joint in range(JOINTS):
        body.angle_rad[joint], body.rate_rad_s[joint] = (
            qpos[_FREE_POSITIONS + joint],
            qvel[_FREE_RATES + joint],
        )


_advance = physics_step(_step)
_loop = trial_loop(_advance)


@entry_point
def _take_steps(memory: Memory, handles: _Handles, plan: TrialPlan, count: int) -> None:
    for _ in range(count):
        _advance(state_in(memory), handles, plan)


@entry_point
def _run(memory: Memory, handles: _Handles, plan: TrialPlan, jobs: Jobs) -> None:
    _loop(memory, handles, plan, jobs)


def _as_in_world(robot: Robot, world: Any) -> Robot:
    """With the world's torso and floor."""
    tables = {
        name: replace(
            getattr(robot, name), **{key: world[name][key].tolist() for key in world[name].dtype.names}
        )
        for name in ("torso", "ground")
    }
    return replace(robot, **tables)


def _add_cells(spec: Any, robot: Robot, links: LinkTable, floor: Any) -> int:
    """Add a square of movable cells that no part can reach beyond. Returns the number along its side."""
    legs, size = links.reshape(LEGS, -1), floor["cell_m"]
    ends_m = (
        np.maximum(*(np.linalg.norm(legs[end], axis=2) for end in ("start_m", "end_m"))) + legs["radius_m"]
    )
    leg_m = (np.linalg.norm(legs["origin_m"], axis=2).cumsum(axis=1) + ends_m).max()
    reach_m = max(leg_m, math.hypot(*robot.torso.size_m) / 2)
    side, plane = math.ceil(2 * reach_m / size) + 1, spec.geom("floor")
    shape = mujoco.mjtGeom.mjGEOM_SPHERE if floor["bumps"] else mujoco.mjtGeom.mjGEOM_BOX
    sizes = (size, 0, 0) if floor["bumps"] else (size / 2, size / 2, size)
    for _ in range(side * side):
        cell = spec.worldbody.add_body(mocap=True)
        cell.add_geom(type=shape, size=sizes, friction=plane.friction, contype=0, conaffinity=1)
    if not floor["bumps"]:  # tiles cover the plane
        plane.contype = plane.conaffinity = 0
    return side


def _default_stiffness_n_m(model: Any, shins: Any, depth_m: float) -> float:
    """Of a resting foot's contact, from the chapter on computation in MuJoCo's manual."""
    (least, most, width_m, _, _), friction = model.geom_solimp[0], model.geom_friction[0, 0]
    share = min(depth_m / width_m, 1.0)
    impedance = least + (most - least) * (2 * share**2 if share < 0.5 else 1 - 2 * (1 - share) ** 2)
    inverse_mass = model.body_invweight0[shins, 0].mean()
    if model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL:  # its four edges share the load
        inverse_mass *= 2 * friction**2 * (1 + friction**2) / 4
    return float((impedance / most / model.geom_solref[0, 0]) ** 2 / (1 - impedance) / inverse_mass)


def _soften_contacts(model: Any, shins: Any, stiffness_n_m: float) -> None:
    """Make a floor that is softer than MuJoCo's default contact as soft as its spring in ODE."""
    foot_kg = model.body_subtreemass[model.jnt_bodyid[0]] / LEGS
    depth_m = foot_kg * GRAVITY_M_S2 / stiffness_n_m
    if (softening := math.sqrt(_default_stiffness_n_m(model, shins, depth_m) / stiffness_n_m)) > 1:
        # The depth at rest goes with (time constant x damping ratio)^2. A landing foot sinks by its speed
        # x the time constant / e, and into a spring by its speed x sqrt(mass / stiffness).
        slower = np.clip(math.e * math.sqrt(foot_kg / stiffness_n_m) / model.geom_solref[0, 0], 1, softening)
        model.geom_solref[:] *= slower, softening / slower


class MujocoScene(Scene):
    def build(self, robot: Robot, fixed: bool) -> None:
        world, body = self.state["world"], self.state["body"]
        robot = _as_in_world(robot, world)
        spec = mujoco.MjSpec.from_string(robot_mjcf(robot, world["links"]))
        side = (
            _add_cells(spec, robot, world["links"], world["floor"]) if world["floor"]["height_m"] > 0 else 0
        )
        self.model = model = spec.compile()
        model.opt.timestep, model.opt.gravity = self.plan.step_s, world["gravity_m_s2"]
        # The servo model takes the place of the file's actuators, joint friction and stops.
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
        for feature in ("ACTUATION", "FRICTIONLOSS", "LIMIT", "AUTORESET"):
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{feature}"))
        model.dof_damping[:] = 0
        shins = model.jnt_bodyid[1 + KNEE :: 3]  # the torso's free joint comes first
        _soften_contacts(model, shins, robot.ground.erp / (self.plan.step_s * robot.ground.cfm))
        self._is_shin = np.isin(model.geom_bodyid, shins)
        if fixed:
            model.dof_armature[:_FREE_RATES] = _IMMOVABLE
        self.data = data = mujoco.MjData(model)
        data.qpos = np.concatenate([body["position_m"], (1, 0, 0, 0), body["angle_rad"]])
        cells_m = data.mocap_pos.reshape(side, side, 3)
        self.handles = _Handles(
            model._address,
            data._address,
            data.qpos,
            data.qvel,
            data.qfrc_applied,
            model.dof_armature,
            cells_m,
        )

    def step(self, count: int = 1) -> None:
        _take_steps(self.memory, self.handles, self.plan, count)

    def run(self, jobs: Jobs) -> None:
        _run(self.memory, self.handles, self.plan, jobs)

    def set_gravity(self, gravity_m_s2: Memory) -> None:
        self.model.opt.gravity = gravity_m_s2

    def body_touches_floor(self) -> bool:
        return not self._is_shin[self.data.contact.geom].any(axis=1).all()
