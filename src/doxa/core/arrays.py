"""Validation of the array arguments that several models share. Each failure is an `InputError`."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.errors import InputError, build_choice_error
from doxa.core.memory import require_memory
from doxa.core.validation import ensure_list, validate_float, validate_int

_BYTES_PER_TIME = 48  # the time itself, the engine's copy of it, and the true bias
_FEWER_TIMES = "Record fewer times (`every`) or agents (`agents`), or use fewer replicas."


def validate_array(
    name: str, values: Any, minimum: float = -math.inf, maximum: float = math.inf
) -> np.ndarray:
    """Convert `values` to an array of finite floats.

    Parameters
    ----------
    name : str
        The parameter's name, for error messages.
    values : array_like
        The argument.
    minimum, maximum : float
        Inclusive bounds of every element.

    Returns
    -------
    numpy.ndarray
        `values` itself if it is a float64 array already.
    """
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {values!r:.80}.") from None
    for extreme in (array.min(), array.max()) if array.size else ():
        validate_float(name, float(extreme), minimum, maximum)
    return array


def validate_positive(name: str, value: object) -> float:
    """Return `value`, the argument called `name`, as a finite float above 0."""
    if (number := validate_float(name, value)) <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    return number


def require_type(name: str, value: object, expected: type) -> None:
    """Raise unless `value`, the argument called `name`, is an instance of `expected`."""
    if not isinstance(value, expected):
        raise InputError(f"{name} must be one {expected.__name__}, not {value!r:.80}.")


def require_broadcastable(**arrays: ArrayLike) -> None:
    """Raise unless `arrays`, keyed by parameter name, broadcast against each other."""
    shapes = {name: np.shape(array) for name, array in arrays.items() if np.ndim(array)}
    try:
        np.broadcast_shapes(*shapes.values())
    except ValueError:
        listing = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InputError(f"These shapes do not broadcast together: {listing}.") from None


def order_by_key(name: str, values: Any, keys: Sequence[Hashable], kind: str = "candidate") -> list[Any]:
    """Normalize an argument that has one value for each of `keys`.

    Parameters
    ----------
    name : str
        The parameter's name, for error messages.
    values : mapping, pandas.Series or sequence
        Values by key, or in the order of `keys`.
    keys : sequence of hashable
        The expected keys.
    kind : str
        What a key identifies, for error messages.

    Returns
    -------
    list
        The values in the order of `keys`.
    """
    if isinstance(values, Mapping | pd.Series):
        by_key = dict(values.items())
        for key in by_key:
            if key not in keys:
                raise build_choice_error(kind, key, keys)
        values = [by_key[key] for key in keys if key in by_key]
    ordered = list(values) if np.iterable(values) else [values]
    if len(ordered) != len(keys):
        raise InputError(f"{name} needs one value for each {kind}: {len(keys)}, not {len(ordered)}.")
    return ordered


def validate_replicas(replicas: int, first_replica: int) -> range:
    """Return the indices of `replicas` consecutive replicas that start at `first_replica`."""
    start = validate_int("first_replica", first_replica, 0, 2**53)
    return range(start, start + validate_int("replicas", replicas, 1, 10**9))


def resolve_recorded_times(
    steps: int, every: int | None, times: Iterable[int] | None, values_per_time: int
) -> np.ndarray:
    """Return the steps at which a run records its state, after checking that the records fit in memory.

    Parameters
    ----------
    steps : int
        The length of the run.
    every : int or None
        Record at each multiple of this, including 0.
    times : iterable of int or None
        Record at these steps instead.
    values_per_time : int
        The number of float64 values in one record.

    Returns
    -------
    numpy.ndarray
        Increasing steps. It is empty if both `every` and `times` are None.
    """
    bytes_per_time = 8 * values_per_time + _BYTES_PER_TIME
    if every is None:
        if isinstance(times, range):
            require_memory(bytes_per_time * len(times), _FEWER_TIMES)
        recorded = [validate_int("Each of times", time, 0, steps) for time in ensure_list(times)]
        return np.unique(np.array(recorded, np.int64))
    if times is not None:
        raise InputError("Give either `every` or `times`, not both.")
    every = validate_int("every", every, 1)
    require_memory(bytes_per_time * (steps // every + 1), _FEWER_TIMES)
    return np.arange(0, steps + 1, every)
