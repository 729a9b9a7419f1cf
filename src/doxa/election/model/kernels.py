"""The compiled loops of `signals`, which imports them on first use so that closed forms never load Numba."""

import math

import numpy as np

from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key, draw_normal, draw_uniform


@jit
def fill_random(values: np.ndarray, seed: int, stream_id: int, first_replica: int, is_normal: bool) -> None:
    """Fill `values`, with shape (replica, draw), with standard normal or uniform variates."""
    for replica in range(values.shape[0]):
        key = derive_key(seed, stream_id, first_replica + replica)
        for counter in range(values.shape[1]):
            values[replica, counter] = draw_normal(key, counter) if is_normal else draw_uniform(key, counter)


@jit
def sum_damped_items(releases: np.ndarray, times: np.ndarray, decay: float) -> np.ndarray:
    """Sum age * exp(-decay * age) over each row of the sorted `releases`, in one pass through `times`."""
    paths = np.zeros((releases.shape[0], times.size))
    for replica in range(releases.shape[0]):
        amplitude, size, released_count = 0.0, 0.0, 0
        for k in range(1, times.size):
            step = times[k] - times[k - 1]
            damping = math.exp(-decay * step)
            amplitude, size = damping * amplitude, damping * (size + step * amplitude)
            while released_count < releases.shape[1] and releases[replica, released_count] <= times[k]:
                age = times[k] - releases[replica, released_count]
                amplitude += math.exp(-decay * age)
                size += age * math.exp(-decay * age)
                released_count += 1
            paths[replica, k] = size
    return paths
