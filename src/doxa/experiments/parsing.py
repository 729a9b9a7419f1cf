"""Parse a study file or mapping, and validate all of it before any run starts."""

import difflib
import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from doxa.core.errors import InputError, build_choice_error
from doxa.core.random import resolve_seed
from doxa.core.validation import ensure_list, require_choice
from doxa.experiments.inputs import StudyFiles
from doxa.experiments.models import get_model_class
from doxa.experiments.models.base import StudyTable
from doxa.experiments.networks import extract_networks
from doxa.experiments.points import normalize_points
from doxa.experiments.study import RESULT_COLUMNS, SAMPLE, Study
from doxa.experiments.values import (
    MAX_POINTS,
    GridRange,
    PointColumn,
    ValueRange,
    canonicalize_value,
    format_value,
    round_axis_value,
)
from doxa.io.files import PathLike, expand_path
from doxa.io.tables import read_content
from doxa.network.opening import is_recipe

StudySource = PathLike | Mapping[str, Any]

_MAX_BYTES = 10_000_000
_PARAMETER_TABLES = ("fixed", "vary", "sample", "points")
_RESERVED_NAMES = (SAMPLE, "replica", "failed", *RESULT_COLUMNS)


class _StudySchema(StudyTable):
    model: str
    seed: int | None = None
    replicas: int = Field(1, ge=1, le=10**8)
    repeats: int = Field(1, ge=1, le=10**6)
    samples: int | None = Field(None, ge=1, le=2**53)
    fresh: str | list[str] = Field(default_factory=list)
    fixed: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Any] = Field(default_factory=dict)
    sample: dict[str, Any] = Field(default_factory=dict)
    points: dict[str, Any] | None = None
    heat_map: list[str] | None = Field(None, min_length=2, max_length=2)


def read_study(source: StudySource, default_seed: int | None = None, device: str = "cpu") -> Study:
    """Read a study from a TOML file or a mapping, and check that it can run on `device`."""
    if isinstance(source, Mapping):
        table, directory = source, Path()
    elif isinstance(source, str | os.PathLike):
        table, directory = _read_toml(expand_path(source)), expand_path(source).parent
    else:
        raise InputError(f"study must be the path of a TOML file or a dict, not a {type(source).__name__}.")
    study = parse_study(table, lambda name: directory / expand_path(name), default_seed)
    if device not in study.adapter.devices:
        raise build_choice_error(f"device for {study.model}:", device, study.adapter.devices)
    study.adapter.validate_together(map(study.build_model, _iter_covering_coordinates(study)))
    study.require_runnable()
    return study


def parse_study(
    table: Mapping[str, Any], resolve_path: Callable[[str], Path], default_seed: int | None = None
) -> Study:
    """Validate `table` and load its input files. `resolve_path` maps a file's name in it to a path."""
    if "points" in table:
        table = {**table, "points": normalize_points(table["points"], resolve_path, _list_parameters(table))}
    table, networks = extract_networks(table)
    table = _normalize_keys(canonicalize_value(table))
    table |= {key: _normalize_keys(table[key]) for key in _PARAMETER_TABLES if type(table.get(key)) is dict}
    _validate_nesting(table)
    schema = _StudySchema.parse_table(table)
    if bool(schema.sample) != (schema.samples is not None):
        raise InputError("A random sample needs both a [sample] table and its size, such as samples = 100.")
    sample = {key: _parse_domain(key, entry, ValueRange) for key, entry in schema.sample.items()}
    sample_count = schema.samples or 0
    if schema.points is not None:
        if sample:
            raise InputError("A study takes either points or a [sample], not both.")
        sample = {key: PointColumn(map(round_axis_value, column)) for key, column in schema.points.items()}
        sample_count, *other_counts = set(map(len, sample.values())) or {0}
        if other_counts or not sample_count:
            raise InputError("points needs at least one row, and as many values for each key.")
    axes = {key: _parse_domain(key, entry, GridRange) for key, entry in schema.vary.items()}
    if math.prod(map(len, axes.values())) * (sample_count or 1) > MAX_POINTS:
        raise InputError(f"This study has more points than the limit of {MAX_POINTS:,}. Use a [sample].")
    study = Study(
        model=schema.model.replace("-", "_"),
        seed=resolve_seed(default_seed if schema.seed is None else schema.seed),
        replicas=schema.replicas,
        repeats=schema.repeats,
        samples=sample_count,
        fresh=sorted(set(ensure_list(schema.fresh))),
        fixed=schema.fixed,
        vary={key: _expand_axis(key, domain) for key, domain in axes.items()},
        sample=sample,
        files=StudyFiles(),
        heat_map=schema.heat_map and [key.replace("-", "_") for key in schema.heat_map],
    )
    for name, content in networks.items():
        study.files.add_content(name, content)
    _validate_keys(study)
    for coordinates in _iter_covering_coordinates(study):
        study.build_model(coordinates)
    for name in _iter_file_names(study):
        if name not in study.files.digests:
            study.files.add_file(name, resolve_path(name))
    return study


def _read_toml(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over the limit of 10 MB for a study file. Use ranges, not long lists.")
    name, text, _ = read_content(path)
    if not isinstance(text, str) or len(text) > _MAX_BYTES:
        raise InputError(f"{name} is not a study file. Give a TOML file of at most 10 MB.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Write text in straight quotes, numbers as in key = 0.5, and true or false in lower case."
        line_match = re.search(r"at line (\d+)", str(error))
        if line_match and "\\" in text.split("\n")[int(line_match[1]) - 1]:
            hint = "Write a path with forward slashes, or in single quotes."
        raise InputError(f"{name} is not valid TOML: {error}. {hint}") from None


def _normalize_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Replace hyphens in keys with underscores."""
    normalized: dict[str, Any] = {}
    for key, value in table.items():
        if key.replace("-", "_") in normalized:
            raise InputError(f"{key} is given twice. Give it once.")
        normalized[key.replace("-", "_")] = value
    return normalized


def _list_parameters(table: Mapping[str, Any]) -> list[str]:
    model = table.get("model")
    return get_model_class(model.replace("-", "_")).list_keys() if isinstance(model, str) else []


def _validate_nesting(table: dict[str, Any]) -> None:
    """Reject a model parameter at the top level, and a top-level key inside a parameter table."""
    parameters, top_level_keys = _list_parameters(table), _StudySchema.list_keys()
    for key, value in table.items():
        if key == "grid" and isinstance(value, dict):
            raise InputError("Unknown table [grid]. Did you mean [vary]?")
        if key in parameters and key not in top_level_keys:
            raise InputError(f"{key} is a parameter of the model. Move it under [fixed], [vary] or [sample].")
        for name in value if key in _PARAMETER_TABLES and isinstance(value, dict) else ():
            if name in top_level_keys:
                raise InputError(f"{name} cannot be under [{key}]. Give it one value, above the first table.")


def _parse_domain(key: str, entry: Any, range_class: type[ValueRange]) -> Any:
    """Parse an entry of [vary] or [sample] into a list of values or a `range_class`."""
    if isinstance(entry, dict):
        try:
            return range_class.parse_table(entry)
        except InputError as error:
            raise InputError(f"In the range of {key}: {error}") from None
    if not isinstance(entry, list) or not entry:
        raise InputError(
            f"{key} needs a list of values or a range with `from` and `to`. One value goes under [fixed]."
        )
    return list(map(round_axis_value, entry))


def _expand_axis(key: str, domain: GridRange | list[Any]) -> list[Any]:
    values = domain if isinstance(domain, list) else domain.list_values()
    for text, count in Counter(map(format_value, values)).items():
        if count > 1:
            raise InputError(f"{key} lists {text} twice. List each value once.")
    return values


def _validate_keys(study: Study) -> None:
    """Check the names of parameters, placeholders and `fresh` streams, and the use of `replicas`."""
    adapter, varied = study.adapter, [*study.vary, *study.sample]
    placeholders = set().union(*study.templates.values())
    undefined = sorted(placeholders.difference(varied))
    for key in varied:
        if key in study.fixed or varied.count(key) > 1:
            raise InputError(f"{key} is in more than one of [fixed], [vary], [sample] and points. Keep one.")
        if key in _RESERVED_NAMES or not key[:1].isalpha():
            raise InputError(f"A placeholder cannot be called {key!r}. Give it another name.")
    for key in [*study.fixed, *(key for key in varied if key not in placeholders)]:
        if key not in adapter.list_keys():
            if difflib.get_close_matches(key, _StudySchema.list_keys(), cutoff=0.8):
                raise build_choice_error("key", key, _StudySchema.list_keys())
            raise build_choice_error(f"parameter of {study.model}:", key, [*undefined, *adapter.list_keys()])
    for name in undefined:
        raise InputError(f"The placeholder {{{name}}} has no values. List them under [vary] or [sample].")
    for key in study.heat_map or ():
        if study.heat_map == [key, key]:
            raise InputError(f"heat_map needs two different keys, not {key} twice.")
        require_choice("varied key for heat_map:", key, varied)
    for stream in study.fresh:
        if stream not in adapter.streams:
            raise build_choice_error("value of fresh:", stream, adapter.streams)
    if study.replicas > 1 and not adapter.replicated:
        hint = "For several networks or placements a point, use repeats." if adapter.streams else "Omit it."
        raise InputError(f"The model {study.model} has no replicas. {hint}")


def _iter_covering_coordinates(study: Study) -> Iterator[dict[str, Any]]:
    """Vary one key at a time from the first point, which covers every value without visiting every point."""
    first = study.get_coordinates(study.get_point(0))
    yield first
    for key, domain in (study.vary | study.sample).items():
        for value in domain if isinstance(domain, list) else map(domain.interpolate_value, (0, 1)):
            yield first | {key: value}


def _iter_file_names(study: Study) -> Iterator[str]:
    """Yield the name of every input file that some point uses, possibly more than once."""

    def select_files(key: str, values: Iterable[Any]) -> Iterator[str]:
        return (v for v in values if isinstance(v, str) and not (key.endswith("network") and is_recipe(v)))

    for key in (key for key, option in study.adapter.get_options().items() if option.is_file):
        values: Any = [study.fixed[key]] if key in study.fixed else study.entries.get(key, [])
        if key in study.templates and list(select_files(key, values)):
            values = (study.get_parameters(study.get_coordinates(p))[key] for p in study.iter_points())
        yield from select_files(key, values)
