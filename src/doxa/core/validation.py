"""Validation of scalar arguments. It imports no heavy library, so that `doxa --help` can use it."""

import math
import numbers
import sys
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

from doxa.core.errors import InputError, build_choice_error


def _is_within(value: Any, minimum: float, maximum: float) -> bool:
    """Compare exactly: as a float, a huge int would overflow and a large one would round."""
    is_real = isinstance(value, numbers.Real)
    number = (
        value.item() if is_real and hasattr(value, "item") else value
    )  # NumPy would compare in its own type
    return is_real and minimum <= number <= maximum and abs(number) <= sys.float_info.max


def validate_int(name: str, value: Any, minimum: int = 0, maximum: float = math.inf) -> int:
    """Return `value` as an int in [minimum, maximum]. An integral float such as 1e6 is accepted."""
    if _is_within(value, minimum, maximum) and value % 1 == 0 and not isinstance(value, bool):
        return int(value)
    bounds = f"of at least {minimum:,}" if maximum == math.inf else f"from {minimum:,} to {int(maximum):,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def validate_float(name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    """Return `value` as a finite float in [minimum, maximum]."""
    if _is_within(value, minimum, maximum):
        return float(value)
    if maximum < math.inf:
        bounds = f" from {minimum:g} to {maximum:g}"
    else:
        bounds = f" of at least {minimum:g}" if minimum > -math.inf else ""
    raise InputError(f"{name} must be a finite number{bounds}, not {value!r}.")


def validate_bool(name: str, value: Any) -> bool:
    """Return `value` as True or False. Text is refused, because "no" would count as True."""
    # A set compares hashes first, so pandas.NA, whose equality has no truth value, is refused too.
    if isinstance(value, Iterable) or not isinstance(value, Hashable) or value not in {True, False, None}:
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def ensure_list(values: Any) -> list:
    """Convert an iterable, a scalar or None to a list."""
    if isinstance(values, Iterable) and not isinstance(values, str) and getattr(values, "ndim", 1) > 0:
        return list(values)
    return [] if values is None else [values]


def require_choice(kind: str, value: Any, choices: Collection[Any]) -> Any:
    """Return `value` if it is among `choices`. An array or a list is refused too."""
    if not isinstance(value, Hashable) or value not in set(choices):
        raise build_choice_error(kind, value, choices)
    return value


def refuse_unused(options: Mapping[str, Any], subject: str) -> None:
    """Raise InputError if any of these options is given, because it would have no effect on `subject`."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} has no effect on {subject}. Leave it out.")
