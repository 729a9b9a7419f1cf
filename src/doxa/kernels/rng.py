"""Counter-based random numbers: a draw is a hash of (seed, purpose, replica, counter).

So replica r is the same whatever else runs, on any thread or device, and a run needs no saved generator.
The hash is the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math

import numpy as np

from doxa.kernels.inlining import inlined

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_BITS_OF_ONE = np.float64(1).view(np.uint64)


@inlined
def _hash(key: int | np.uint64, counter: int) -> np.uint64:
    bits = np.uint64(key) + (np.uint64(counter) + _ONE) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def derive_key(seed: int, purpose: int, replica: int) -> int:
    """The key of one replica's draws for one purpose."""
    return np.int64(_hash(_hash(_hash(seed, 0), purpose), replica))  # type: ignore[return-value]


@inlined
def draw_uniform(key: int, counter: int) -> float:
    """Draw number `counter` of a stream, strictly between 0 and 1."""
    # (k + 1/2) / 2^52, exactly. This form vectorizes, and converting a 64-bit integer does not.
    bits = np.uint64(_hash(key, counter) >> np.uint64(12) | _BITS_OF_ONE)
    return bits.view(np.float64) - (1 - 2.0**-53)


@inlined
def draw_normal(key: int, counter: int) -> float:
    """A standard normal draw. It uses the stream's uniform draws 2 * counter and 2 * counter + 1."""
    radius = math.sqrt(-2.0 * math.log(draw_uniform(key, 2 * counter)))
    return radius * math.cos(2.0 * math.pi * draw_uniform(key, 2 * counter + 1))
