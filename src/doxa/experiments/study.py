"""A validated study: its points, and the parameters and seeds of each."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from doxa.core.errors import InputError
from doxa.core.interface import use_interface
from doxa.core.measures import Measures
from doxa.experiments.inputs import StudyFiles
from doxa.experiments.models import BuildContext, Call, Model, get_model_class
from doxa.experiments.values import (
    PointColumn,
    StudyFile,
    ValueRange,
    canonicalize_value,
    fill_placeholders,
    find_placeholders,
    format_coordinates,
    format_value,
)

SAMPLE = "sample"
ESTIMATE_COLUMNS = ("value", "low", "high", "runs")
RESULT_COLUMNS = ("measure", *ESTIMATE_COLUMNS, "repeat", "error")
"""The columns of results.csv and failures.csv that are not coordinates."""

Point = dict[str, Any]
"""A value for each axis: each key of [vary], and the sample index if there is a [sample] or points."""


class Task(NamedTuple):
    """A range of replicas of one repeat of one point."""

    point: Point
    repeat: int
    replicas: range


@dataclass(frozen=True)
class Study:
    """The keys of a study file, with its [vary] ranges expanded and its input files loaded."""

    model: str
    seed: int
    replicas: int
    repeats: int
    samples: int
    fresh: list[str]
    fixed: dict[str, Any]
    vary: dict[str, list[Any]]
    sample: dict[str, ValueRange | list[Any]]
    files: StudyFiles
    heat_map: list[str] | None = None

    @cached_property
    def adapter(self) -> type[Model]:
        """The `Model` subclass that `model` names."""
        return get_model_class(self.model)

    @cached_property
    def entries(self) -> dict[str, Any]:
        """The three tables [fixed], [vary] and [sample], merged."""
        return self.fixed | self.vary | self.sample

    @cached_property
    def templates(self) -> dict[str, set[str]]:
        """The placeholder names in each parameter that has any."""
        names = {key: set(find_placeholders(value)) for key, value in self.entries.items()}
        return {key: names[key] for key in names if names[key] and key in self._parameter_keys}

    @cached_property
    def _parameter_keys(self) -> set[str]:
        return set(self.adapter.list_keys())

    @cached_property
    def interface(self) -> StudyFile:
        """The syntax in which messages name this study's parameters."""
        return StudyFile({key: key for key in self._parameter_keys})

    @cached_property
    def axes(self) -> dict[str, list[Any] | range]:
        """The values along each axis."""
        return {**self.vary, **({SAMPLE: range(self.samples)} if self.sample else {})}

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(map(len, self.axes.values()))

    @property
    def point_count(self) -> int:
        """The number of points."""
        return math.prod(self.shape)

    @property
    def run_count(self) -> int:
        """The number of runs over all points, repeats and replicas."""
        return self.point_count * self.repeats * self.replicas

    def get_point(self, flat_index: int) -> Point:
        """Return the point at `flat_index`, in row-major order."""
        point_values = []
        for values in reversed(self.axes.values()):
            flat_index, index = divmod(flat_index, len(values))
            point_values.append(values[index])
        return dict(zip(self.axes, reversed(point_values), strict=True))

    def iter_points(self) -> Iterator[Point]:
        """Iterate over all points in row-major order."""
        return map(self.get_point, range(self.point_count))

    def get_coordinates(self, point: Point) -> dict[str, Any]:
        """Return `point` together with the values of its sample."""
        return point | {key: self.draw_sample_value(key, point[SAMPLE]) for key in self.sample}

    def draw_sample_value(self, key: str, sample_index: int) -> Any:
        """Return a value of the sampled `key`, independent of the sample count and of the other keys."""
        if isinstance(column := self.sample[key], PointColumn):
            return column[sample_index]
        uniform, domain = _hash_to_int(self.seed, SAMPLE, key, sample_index) / 2**53, self.sample[key]
        return domain[int(uniform * len(domain))] if isinstance(domain, list) else domain.draw_value(uniform)

    def get_parameters(self, coordinates: dict[str, Any]) -> dict[str, Any]:
        """Return the model's parameters at `coordinates`, with placeholders filled."""
        values = self.fixed | {key: coordinates[key] for key in coordinates if key in self._parameter_keys}
        return values | {key: fill_placeholders(values[key], coordinates) for key in self.templates}

    def build_model(self, coordinates: dict[str, Any]) -> Model:
        """Validate the parameters at `coordinates`."""
        return self.adapter.parse_table(self.get_parameters(coordinates), "parameter")

    def prepare_call(self, point: Point, repeat: int) -> tuple[Model, Call]:
        """Return the model at `point`, and its call with every argument bound except the replicas."""
        point_key = encode_point(point)

        def derive_seed(stream: str) -> int:
            if stream == "run" or stream in self.fresh:
                return _hash_to_int(self.seed, stream, repeat, point_key)
            # Repeat 0 uses the study's own seed, so it draws what a command with that seed draws.
            return _hash_to_int(self.seed, stream, repeat) if repeat else self.seed

        model = self.build_model(self.get_coordinates(point))
        with use_interface(self.interface):
            return model, model.prepare(BuildContext(derive_seed, self.files))

    def measure_calls(self, calls: list[Call]) -> list[Measures]:
        """Run `calls` together, and return the measures of each."""
        with use_interface(self.interface):
            return self.adapter.measure_together(calls)

    def locate_error(self, error: InputError, point: Point) -> InputError:
        """Return `error` prefixed with the coordinates of `point`, if the study has any axes."""
        coordinates = self.get_coordinates(point)
        message = f"At {format_coordinates(coordinates)}: {error}"
        return InputError(message, error.parameter) if coordinates else error

    def require_runnable(self) -> None:
        """Raise `InputError` unless at least one of 32 evenly spaced points can be prepared."""
        errors = []
        for index in sorted({(self.point_count - 1) * step // 31 for step in range(32)}):
            try:
                self.prepare_call(self.get_point(index), 0)
                return
            except InputError as error:
                errors.append(error)
        raise self.locate_error(errors[0], self.get_point(0))

    def to_table(self) -> dict[str, Any]:
        """Return the study as the table of a study file. This is the stored form."""
        domains = {
            key: domain if isinstance(domain, list) else domain.model_dump(by_alias=True)
            for key, domain in self.sample.items()
        }
        keys = ("model", "seed", "replicas", "repeats", "fresh", "fixed", "vary")
        table = {key: getattr(self, key) for key in keys}
        table |= {"heat_map": self.heat_map} if self.heat_map else {}
        if any(isinstance(domain, PointColumn) for domain in domains.values()):
            return table | {"points": domains}
        return table | ({"samples": self.samples, "sample": domains} if domains else {})


def find_differences(old: Study, new: Study) -> Iterator[str]:
    """Describe each change that invalidates the runs of `old`. Added values or runs invalidate none."""
    for key in ("model", "seed", "fresh"):
        if (before := getattr(old, key)) != (after := getattr(new, key)):
            yield f"{key} was {format_value(before)} and is now {format_value(after)}"
    if old.model != new.model:
        return
    for key in old.entries | new.entries:
        if (before := _describe_entry(old, key)) != (after := _describe_entry(new, key)):
            yield f"{key} was {before:.80} and is now {after:.80}"
    for key, column in old.sample.items():
        if isinstance(column, PointColumn) and isinstance(new_column := new.sample.get(key), PointColumn):
            for index, (before, after) in enumerate(zip(column, new_column, strict=False)):
                if before != after:
                    yield f"{key} in row {index + 1:,} of points was {before!r:.80} and is now {after!r:.80}"
    for name, digest in old.files.digests.items():
        if new.files.digests.get(name, digest) != digest:
            yield f"the content of {name} has changed"


def _describe_entry(study: Study, key: str) -> str:
    if key in study.vary:
        return "varied"
    if isinstance(study.sample.get(key), PointColumn):
        return "listed in points"
    if key in study.sample:
        return f"drawn from {json.dumps(study.to_table()['sample'][key])}"
    value = study.fixed.get(key, study.adapter.get_default(key, study.entries))
    return "not given" if value is None else format_value(canonicalize_value(value))


def encode_point(point: Point) -> str:
    """Return the database key of `point`. Axes are sorted, but nested tables keep their order."""
    return json.dumps(dict(sorted(point.items())))


def _hash_to_int(*parts: object) -> int:
    """Hash `parts` to 53 bits, which a float holds exactly."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8]) >> 11
