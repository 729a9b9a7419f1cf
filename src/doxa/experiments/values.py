"""The values in a study: their canonical form, placeholders and ranges."""

import datetime
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from doxa.core.errors import InputError
from doxa.core.interface import Interface
from doxa.experiments.models.base import StudyTable

MAX_POINTS = 10_000_000
_SIGNIFICANT_DIGITS = 12
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_MAX_TEMPLATE_LENGTH = 4096  # applies to a template and to each substituted value; no path is longer


def canonicalize_value(value: Any) -> Any:
    """Convert `value` to JSON types. Integral floats become ints, so that 1 and 1.0 are the same point."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): canonicalize_value(item) for key, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [canonicalize_value(item) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, str | int):
        return value
    label = value if isinstance(value, float) else f"a {type(value).__name__}"
    raise InputError(
        f"A study cannot hold {label}. Use finite numbers, text, lists and tables, or a Network as network."
    )


def round_axis_value(value: Any) -> Any:
    """Canonicalize and round a varied value, so that a refined range contains the points of a coarse one."""
    value = canonicalize_value(value)
    if isinstance(value, float):
        return canonicalize_value(float(f"{value:.{_SIGNIFICANT_DIGITS}g}"))
    return value


def format_value(value: Any) -> str:
    """Format a canonical value for messages and tables."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class StudyFile(Interface):
    """The syntax of a study file, whose `options` are its keys."""

    def format_value(self, option: str, value: Any) -> str:
        return f"{option} = {_format_toml(value)}"


def _format_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        keys = (
            key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _format_toml(key) for key in map(str, value)
        )
        return "{ " + ", ".join(map("{} = {}".format, keys, map(_format_toml, value.values()))) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)


def format_coordinates(coordinates: Mapping[Any, Any]) -> str:
    """Format a point's coordinates as ``key = value`` pairs."""
    pairs = (f"{key} = {format_value(value)}" for key, value in coordinates.items())
    return ", ".join(pairs) or "the only point"


def find_placeholders(value: Any) -> Iterator[str]:
    """Yield the name of each ``{placeholder}`` in `value`, at any depth."""
    if isinstance(value, str):
        yield from _PLACEHOLDER.findall(value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_placeholders(item)


def fill_placeholders(value: Any, coordinates: Mapping[str, Any]) -> Any:
    """Substitute `coordinates` into `value`. A string that is only a placeholder takes the value's type."""
    if isinstance(value, dict):
        return {key: fill_placeholders(item, coordinates) for key, item in value.items()}
    if isinstance(value, list):
        return [fill_placeholders(item, coordinates) for item in value]
    if not isinstance(value, str):
        return value
    if match := _PLACEHOLDER.fullmatch(_require_short(value, "A string with placeholders")):
        return coordinates[match[1]]
    return _PLACEHOLDER.sub(
        lambda match: _require_short(format_value(coordinates[match[1]]), f"A value of {match[1]}"), value
    )


def _require_short(text: str, subject: str) -> str:
    if len(text) > _MAX_TEMPLATE_LENGTH:
        raise InputError(f"{subject} is too long for the limit of {_MAX_TEMPLATE_LENGTH:,} characters.")
    return text


class PointColumn(list):
    """A key's value in each row of a table of points."""


class ValueRange(StudyTable):
    """A numeric range, as under ``[sample]``."""

    start: float = Field(alias="from")
    stop: float = Field(alias="to")
    scale: Literal["linear", "log"] = "linear"
    whole: bool = False

    def interpolate_value(self, fraction: float) -> Any:
        """Return the rounded value at `fraction` of the distance from `start` to `stop`."""
        if self.scale == "log":
            if min(self.start, self.stop) <= 0:
                raise InputError('A range with scale = "log" must lie above 0.')
            value = self.start * (self.stop / self.start) ** fraction
        else:
            value = self.start + (self.stop - self.start) * fraction
            value *= abs(value) > 10**-_SIGNIFICANT_DIGITS * abs(self.start)  # cancellation error becomes 0
        return round(value) if self.whole else round_axis_value(value)

    def draw_value(self, uniform: float) -> Any:
        """Map a uniform variate to the range. On a linear scale, all integers are equally likely."""
        if self.whole and self.scale == "linear":
            low, high = sorted((self.start, self.stop))
            return math.ceil(low) + int(uniform * (math.floor(high) - math.ceil(low) + 1))
        return self.interpolate_value(uniform)


class GridRange(ValueRange):
    """Evenly spaced values that include both endpoints, as under ``[vary]``."""

    count: int | None = Field(None, ge=1, le=MAX_POINTS)
    step: float | None = Field(None, gt=0)

    def __len__(self) -> int:
        """Count the values before rounding, without generating them."""
        return int(self._count_intervals() + 1e-6) + 1

    def list_values(self) -> list[Any]:
        """Return the distinct values after rounding."""
        interval_count = self._count_intervals() or 1
        return list(dict.fromkeys(self.interpolate_value(k / interval_count) for k in range(len(self))))

    def _count_intervals(self) -> float:
        if (self.count is None) == (self.step is None) or (self.step and self.scale == "log"):
            raise InputError("A range needs a count, or on a linear scale either a count or a step.")
        interval_count = abs(self.stop - self.start) / self.step if self.step else (self.count or 1) - 1
        if interval_count >= MAX_POINTS:
            raise InputError(f"A range has more values than the limit of {MAX_POINTS:,}. Use a larger step.")
        return interval_count
