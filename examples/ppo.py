"""Train a policy of the substrate's own shape with Stable-Baselines3's PPO, and walk the mock with it.

python examples/ppo.py ppo.onnx
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from msgspec.structs import replace
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import quadbot
from quadbot.evolve.problem import Problem

JOINTS, STAGES, HINTS, STEPS = 12, 20, 3, 32_000_000
ACTION_RAD = 0.25
EASY_STAGES, RAMP = 1, 0.4  # if the worlds grow harder as fast as evolution's, it learns to stand still
SETTINGS: dict[str, Any] = {
    "hidden": 32,
    "critic": 64,
    "envs": 512,
    "trot": 0.7,
    "quicker": 6,
    "log_std": -0.8,
    "rate": 1e-3,
    "n_steps": 32,
    "batch_size": 1024,
    "n_epochs": 2,
    "gamma": 0.985,
    "gae_lambda": 0.95,
    "worst_reward": -200,  # a perfect tick earns 1, and a fall would cost hundreds
}


class Robots(VecEnv):
    """Stable-Baselines3 has its own kind of vector environment.

    PPO learns far better if an action is a joint's goal, as is usual, than a target that the goal follows
    slowly. Fixed links from each goal (an angle plus its error) make the control law `quicker` times as fast.

    The score smooths the speed over half a second, and the robot cannot sense its speed. So observations
    end with hints for the critic alone: the last reward, its change, and the time.
    """

    def __init__(self, envs: Any, worst_reward: float, quicker: float) -> None:
        self.envs, self.progress, self._worst_reward = envs, 0.0, worst_reward
        self._hints = np.zeros((envs.num_envs, HINTS), np.float32)
        self.action_gains = np.append(np.full(JOINTS, quicker * ACTION_RAD / np.pi), ACTION_RAD)
        self.fixed_links = np.zeros((JOINTS + 1, len(names := envs.problem.input_names)), np.float32)
        for kind in ("angle", "error"):
            columns = [place for place, name in enumerate(names) if name.endswith(kind) and "-" in name]
            self.fixed_links[range(JOINTS), columns] = (1 - quicker) / np.pi
        seen = gymnasium.spaces.Box(-np.inf, np.inf, (len(names) + HINTS,))
        actions = gymnasium.spaces.Box(-5, 5, envs.single_action_space.shape)
        super().__init__(envs.num_envs, seen, actions)

    def reset(self) -> np.ndarray:
        seed, self._seeds[0] = self._seeds[0], None
        self._hints[:] = 0
        return np.hstack([self.envs.reset(seed=seed, options={"progress": self.progress})[0], self._hints])

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.tanh(
            actions * self.action_gains + self.envs.episodes.observations() @ self.fixed_links.T
        )

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        ticks = self.envs.problem.seconds / self.envs.problem.settings.robot.control.period_s
        rewards, hints = (rewards * ticks).clip(self._worst_reward), self._hints
        hints[:, 1], hints[:, 0] = (rewards - hints[:, 0]).clip(-0.2, 0.2), rewards.clip(-2)
        hints[:, 2] += 1 / ticks
        infos: list[dict] = [{}] * self.num_envs
        for place in np.flatnonzero(terminated | truncated):
            infos[place] = {
                "terminal_observation": np.append(info["final_obs"][place], hints[place]),
                "TimeLimit.truncated": truncated[place],
            }
            hints[place] = 0
        return np.hstack([observations, hints]), rewards, terminated | truncated, infos

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, name)] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    set_attr = env_method = env_is_wrapped = None


class Normalised(VecNormalize):
    """Means are taken off through the bias node, which is first. So the weights can absorb all of this."""

    def matrix(self) -> np.ndarray:
        """normalised = observations @ matrix"""
        scales = 1 / np.sqrt(self.obs_rms.var + 1e-6)
        matrix = np.diag(scales)
        matrix[0] = -self.obs_rms.mean * scales
        matrix[0, 0] = 1
        return matrix.astype(np.float32)

    def normalize_obs(self, observations: Any) -> Any:
        return observations @ self.matrix()


class Sheets(torch.nn.Module):
    """The output nodes read the input and the hidden nodes. The critic is an ordinary network."""

    def __init__(self, inputs: int, hidden: int, critic: int) -> None:
        super().__init__()
        self.latent_dim_pi, self.latent_dim_vf = inputs - HINTS + hidden, critic
        self.hidden = torch.nn.Linear(inputs - HINTS, hidden, bias=False)
        self.forward_critic = torch.nn.Sequential(
            torch.nn.Linear(inputs, critic), torch.nn.ReLU(), torch.nn.Linear(critic, critic), torch.nn.ReLU()
        )

    def forward_actor(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs[:, :-HINTS]
        return torch.cat([inputs, torch.tanh(self.hidden(inputs))], dim=1)

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(inputs), self.forward_critic(inputs)


class SubstratePolicy(ActorCriticPolicy):
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Sheets(self.features_dim, **self.net_arch)


def train(
    problem: Problem, steps: int, seed: int = 0, engine: str = "batch", **changes: Any
) -> Iterator[np.ndarray]:
    """The controller record after each stage. The task grows harder from stage to stage."""
    options, robot = SETTINGS | changes, problem.settings.robot
    # PPO's noise makes the joints tremble, which the rule against reversals would take for a fault.
    training = replace(
        problem.settings, robot=replace(robot, trial=replace(robot.trial, reversals_per_s=1000))
    )
    training = replace(training, training=replace(training.training, ramp=RAMP))
    envs = gymnasium.make_vec(
        "quadbot.gym:Walk-v0", options.pop("envs"), robot=training, engine=engine, autoreset_mode="SameStep"
    )
    normalised = Normalised(
        robots := Robots(envs, options.pop("worst_reward"), options.pop("quicker")), gamma=options["gamma"]
    )
    sizes, rate = {name: options.pop(name) for name in ("hidden", "critic")}, options.pop("rate")
    trot = options.pop("trot")
    policy = {"net_arch": sizes, "log_std_init": options.pop("log_std")}
    agent = PPO(SubstratePolicy, normalised, policy_kwargs=policy, seed=seed, device="cpu", **options)

    # The substrate has no biases but its bias node, and no link from a hidden node to the clock's pace.
    outputs, inputs = agent.policy.action_net, len(problem.input_names)
    linked = torch.ones_like(outputs.weight)
    linked[JOINTS:, inputs:] = 0
    outputs.weight.data *= linked
    # From a standstill it never finds a step, so it starts by trotting on the spot.
    bends = np.sign(robot.joints.stance[2::3]) * (1, -1, 1, -1)
    outputs.weight.data[:JOINTS, problem.input_names.index("sine")] = torch.tensor(
        trot * np.kron(bends, (-0.5, 0, 1))
    )
    outputs.weight.register_hook(lambda gradient: gradient * linked)
    outputs.bias.requires_grad_(False)

    for stage in range(STAGES):
        robots.progress = max(stage - EASY_STAGES, 0) / (STAGES - 1 - EASY_STAGES)
        agent.lr_schedule = lambda _, stage=stage: rate * (1 - stage / STAGES)
        agent.learn(steps // STAGES)
        controller, matrix = problem.controllers(problem.start), normalised.matrix()[:inputs, :inputs]
        # A node is the tanh of half its sum.
        weights = 2 * robots.action_gains[:, None] * outputs.weight.detach().numpy()
        controller["input_weights"] = 2 * agent.policy.mlp_extractor.hidden.weight.detach().numpy() @ matrix.T
        controller["direct_weights"] = weights[:, :inputs] @ matrix.T + 2 * robots.fixed_links
        controller["output_weights"] = weights[:JOINTS, inputs:]
        yield controller


def problem_for(hidden: int = SETTINGS["hidden"]) -> Problem:
    return Problem(quadbot.evolve.make_settings("table", substrate={"hidden_per_leg": hidden // 4}))


def walk_the_mock(problem: Problem, controller: np.ndarray, path: str | Path) -> None:
    gait = problem.save_gait(controller, path, method="ppo")
    print(gait)
    if refusal := gait.contract.refusal():
        print(f"It cannot be deployed: {refusal}")
    else:
        with quadbot.virtual_robot(gait.contract.robot, lockstep=True) as mock:
            print(quadbot.deploy(gait, mock.rig, seconds=5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the gait file to write")
    parser.add_argument("--steps", type=int, default=STEPS)
    options, problem = parser.parse_args(), problem_for()
    worlds = problem.worlds(256)
    for controller in train(problem, options.steps):
        print(f"score {problem.evaluate(controller, worlds).scores[0]:.2f}")
    walk_the_mock(problem, controller, options.out)


if __name__ == "__main__":
    main()
