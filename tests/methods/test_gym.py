"""The Gymnasium environment, against Gymnasium's checker and against evolution's own trials."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from msgspec.structs import replace

from quadbot import InputError, load_robot
from quadbot.evolve import make_settings
from quadbot.evolve.problem import Problem
from quadbot.sim.trials import Ending
from support.gaits import SHIPPED_GAIT
from support.plain_network import output_nodes

WALK = "quadbot.gym:Walk-v0"


def brief(seconds, preset="table"):
    robot = load_robot(preset)
    return replace(robot, trial=replace(robot.trial, seconds=seconds))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("robot", "engine"), [("table", "batch"), ("qutee", "ode"), ("table", "mujoco"), ("paper", "batch")]
)
def test_it_passes_gymnasiums_checker(robot, engine):
    env = gymnasium.make(WALK, robot=robot, engine=engine).unwrapped
    check_env(env, skip_render_check=engine != "batch" or robot != "table")


@pytest.mark.parametrize(("engine", "count"), [("batch", 21), ("ode", 2)])
def test_an_episode_is_evolutions_trial_and_its_rewards_add_up_to_the_score(engine, count):
    problem = Problem(make_settings(brief(1.2), start=SHIPPED_GAIT), workers=1)
    worlds, (controller,) = problem.worlds(count, seed=3), problem.controllers(problem.start)
    envs = gymnasium.make_vec(WALK, count, robot=problem.settings, engine=engine)
    inputs, _ = envs.reset(options={"worlds": worlds})
    returns, running, outcomes = (
        np.zeros(count),
        np.ones(count, bool),
        problem.evaluate(problem.start, worlds, engine=engine).outcomes[0],
    )
    forward_m = np.zeros(count)
    while running.any():
        inputs, rewards, terminated, truncated, info = envs.step(output_nodes(controller, inputs))
        returns += rewards * running
        if (ended := running & (terminated | truncated)).any():
            forward_m[ended] = info["outcome"]["forward_m"][ended]
        running &= ~ended
    scores = [problem.evaluate(problem.start, world, engine=engine).scores[0] for world in worlds]
    assert np.abs(outcomes["forward_m"]).max() > 0.02
    assert np.median(np.abs(forward_m - outcomes["forward_m"])) < 1e-3
    assert np.median(np.abs(returns - scores)) < 2e-3


@pytest.mark.parametrize("preset", ["table", "paper"])
def test_a_fall_costs_what_it_does_in_evolution(preset):
    env = gymnasium.make(WALK, robot=preset).unwrapped
    env.reset(seed=1)
    problem, world, total, terminated = env.vector.problem, env.vector.episodes.worlds.copy(), 0.0, False
    while not terminated:
        _, reward, terminated, truncated, info = env.step(np.ones(13))
        total += reward
        assert not truncated
    outcomes = np.reshape(info["outcome"], (1, 1))
    assert total == pytest.approx(problem._scorer.score(outcomes, world, problem.generation)[0])
    with pytest.raises(InputError, match="reset"):
        env.step(np.ones(13))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_restart_gives_a_new_world_and_leaves_the_neighbours_alone(mode):
    calm, mixed = (gymnasium.make_vec(WALK, 18, robot=brief(3), autoreset_mode=mode) for _ in range(2))
    first, _ = mixed.reset(seed=5)
    assert np.array_equal(calm.reset(seed=5)[0], first)
    worlds, actions, restarts = mixed.episodes.worlds.copy(), np.zeros((18, 13)), 0
    actions[16], waiting = 1, False
    for _ in range(120):
        observations, rewards, terminated, _, info = mixed.step(actions)
        expected, expected_rewards, others_ended, _, _ = calm.step(0 * actions)
        if others_ended.any():
            break
        assert np.array_equal(np.delete(observations, 16, 0), np.delete(expected, 16, 0))
        assert np.array_equal(np.delete(rewards, 16), np.delete(expected_rewards, 16))
        if waiting or (mode == "SameStep" and terminated[16]):
            restarts += 1
            assert mixed.episodes.outcomes["seconds"][16] == 0
            assert mixed.episodes.worlds[16] != worlds[16]
            assert rewards[16] == 0 if waiting else info["final_info"]["outcome"]["ending"][16] != Ending.TIME
        waiting = mode == "NextStep" and terminated[16]
    assert restarts


def test_it_draws_the_robot():
    env = gymnasium.make(WALK, render_mode="rgb_array")
    env.reset(seed=0)
    red, _, blue = np.moveaxis(env.render().astype(int), -1, 0)
    assert 0.02 < np.mean(blue - red > 80) < 0.3  # the torso


def test_bad_input_is_named():
    envs = gymnasium.make_vec(WALK, 2)
    with pytest.raises(InputError, match="reset"):
        envs.step(np.zeros((2, 13)))
    envs.reset()
    with pytest.raises(InputError, match="NaN"):
        envs.step(np.full((2, 13), np.nan))
    with pytest.raises(InputError, match=r"\(2, 12\)"):
        envs.step(np.zeros((2, 12)))
    with pytest.raises(InputError, match="mujoco"):
        gymnasium.make_vec(WALK, 2, engine="mujoko")
    with pytest.raises(InputError, match="16,384"):
        gymnasium.make_vec(WALK, 10**6)
