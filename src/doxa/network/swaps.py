"""Degree-preserving edge swaps, in their own module so that importing `doxa.network` loads no Numba."""

import numpy as np

from doxa.kernels.jit import jit


@jit(tiered=True)
def swap_targets(sources: np.ndarray, targets: np.ndarray, pairs: np.ndarray, directed: bool) -> None:
    """Exchange the targets of each pair of edges in turn, unless that would make a loop or repeat an edge."""

    def encode(source: int, target: int) -> int:
        return source << 32 | target if directed or source < target else target << 32 | source

    present = {-1}  # not empty, so that Numba can infer the type
    for edge in range(len(sources)):
        present.add(encode(sources[edge], targets[edge]))
    for first, second in pairs:
        a, b, c, d = sources[first], targets[first], sources[second], targets[second]
        if a != d and c != b and encode(a, d) not in present and encode(c, b) not in present:
            present.discard(encode(a, b))
            present.discard(encode(c, d))
            present.add(encode(a, d))
            present.add(encode(c, b))
            targets[first], targets[second] = d, b
