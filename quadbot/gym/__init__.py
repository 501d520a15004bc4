"""Gymnasium environments: `gymnasium.make("quadbot.gym:Walk-v0")`, and `make_vec`. See docs/methods.md."""

from quadbot.model.errors import InputError

try:
    import gymnasium
except ImportError as error:
    raise InputError('Gymnasium is not installed. In the checkout, run: pip install -e ".[gym]"') from error

gymnasium.register(
    "Walk-v0", entry_point="quadbot.gym.single:WalkEnv", vector_entry_point="quadbot.gym.vector:WalkVectorEnv"
)
