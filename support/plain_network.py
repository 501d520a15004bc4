"""The network's equations from docs/controller.md in plain NumPy, to act as an agent from outside."""

import numpy as np

from quadbot.model.anatomy import JOINTS


def output_nodes(controller: np.void, inputs: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(inputs), JOINTS + 1))
    sums[:, :JOINTS] = np.tanh(inputs @ controller["input_weights"].T / 2) @ controller["output_weights"].T
    if controller["direct_weights"].size:
        sums += inputs @ controller["direct_weights"].T
    return np.tanh(sums / 2)
