"""The SQLite file of a study: its schema, row encoding, checksums, migration and errors."""

import errno
import hashlib
import json
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import psutil

from doxa.core.errors import InputError
from doxa.core.intervals import NON_NEGATIVE, UNBOUNDED, UNIT_INTERVAL, Bounds
from doxa.core.measures import Measure, Measures
from doxa.experiments.study import Task, encode_point

FORMAT_VERSION = 2
CHUNK_COLUMNS = "point, repeat, first, replicas, layout, numbers"
CHUNK_IS_INTACT = f"checksum IS hash_row({CHUNK_COLUMNS})"
STUDY_IS_INTACT = "checksum IS hash_row(keys, files)"
RESUME_ADVICE = "Finished work is safe: run the same study again to continue."

SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS study (keys TEXT NOT NULL, files TEXT NOT NULL, checksum BLOB);
CREATE TABLE IF NOT EXISTS pieces (
    point TEXT, repeat INTEGER, first INTEGER, replicas INTEGER, layout TEXT, numbers BLOB, checksum BLOB,
    PRIMARY KEY (point, repeat, first)
);
CREATE TABLE IF NOT EXISTS failures (point TEXT PRIMARY KEY, repeat INTEGER, error TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
MIGRATION_FROM_1 = f"""
BEGIN;
ALTER TABLE study ADD COLUMN checksum BLOB;
ALTER TABLE pieces ADD COLUMN checksum BLOB;
UPDATE study SET checksum = hash_row(keys, files);
UPDATE pieces SET layout = add_bounds(layout, (SELECT json_extract(keys, '$.model') FROM study));
UPDATE pieces SET checksum = hash_row({CHUNK_COLUMNS});
PRAGMA application_id = 1;
PRAGMA user_version = 2;
COMMIT;
"""
# Format 1 did not store the bounds of its measures.
_FORMAT_1_UNIT_MODELS = ("simulate", "race", "simulate_race", "electorate", "campaign", "forecast", "voter")
_FORMAT_1_NON_NEGATIVE = re.compile(
    "dwell_count|(agent_)?dwell_mean|spread|lambda_p|critical_learning_rate|least_strength"
)
# The stored type of one replica's value, by kind of measure. A "known" measure has one value in all.
_DTYPES: dict[str, np.dtype] = {
    "mean": np.dtype("<f8"),
    "median": np.dtype("<f8"),
    "share": np.dtype(bool),
    "ratio": np.dtype(("<f8", 2)),
    "known": np.dtype(("<f8", 3)),
}


class ResultChunk(NamedTuple):
    """The measures of one block of replicas: a row of the table `pieces`, without its checksum."""

    point: str
    repeat: int
    first: int
    replicas: int
    layout: str
    numbers: bytes

    @classmethod
    def encode_measures(cls, task: Task, measures: Measures) -> Self:
        """Return the chunk that stores the `measures` of `task`."""
        layout = _format_layout((name, kind, bounds) for name, (kind, _, bounds) in measures.items())
        data = b"".join(values.astype(_DTYPES[kind].base).tobytes() for kind, values, _ in measures.values())
        point, repeat, replicas = task
        return cls(encode_point(point), repeat, replicas.start, len(replicas), layout, data)

    def decode_measures(self) -> Measures:
        """Return the measures, as read-only views of `numbers`."""
        measures, offset = {}, 0
        for name, kind, bounds in _parse_layout(self.layout):
            count = 1 if kind == "known" else self.replicas
            values = np.frombuffer(self.numbers, _DTYPES[kind], count, offset)
            measures[name], offset = Measure(kind, values, bounds), offset + values.nbytes
        return measures


def _format_layout(entries: Iterable[tuple[str, str, Bounds]]) -> str:
    """Encode each measure as [name, kind, minimum, maximum] in JSON, with null for an infinite bound."""
    rows = [
        [name, kind, *(end if math.isfinite(end) else None for end in ends)] for name, kind, ends in entries
    ]
    return json.dumps(rows, separators=(",", ":"))


@lru_cache(maxsize=64)
def _parse_layout(layout: str) -> list[tuple[str, Any, Bounds]]:
    return [
        (name, kind, (-math.inf if low is None else low, math.inf if high is None else high))
        for name, kind, low, high in json.loads(layout)
    ]


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Connect to `path`. An SQLite error within the block becomes one that names the file and the cause."""
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            connection.create_function("hash_row", -1, hash_row, deterministic=True)
            connection.create_function("add_bounds", 2, _add_bounds, deterministic=True)
            yield connection
    except sqlite3.DatabaseError as error:
        raise _explain_database_error(error, path) from error


def build_damage_error(path: Path, cause: object) -> InputError:
    """Return the error for a database that is damaged, or that doxa did not write."""
    return InputError(
        f"Cannot use {path}: it is damaged or is not a doxa study ({cause!s:.200}). "
        "Restore it, or use another directory."
    )


def build_lock_error(path: Path, cause: object) -> OSError:
    """Return the error for a file system that cannot lock `path`."""
    return OSError(
        errno.ENOLCK,
        f"Cannot lock {path}: the file system does not support file locks ({cause}). "
        "Put the study's directory on a local disk, or mount the file system with locking.",
    )


def hash_row(*fields: object) -> bytes:
    """Return the SHA-256 of `fields`, joined by newlines. Text and integers are encoded as UTF-8."""
    encoded = (field if isinstance(field, bytes) else str(field).encode() for field in fields)
    return hashlib.sha256(b"\n".join(encoded)).digest()


@lru_cache(maxsize=64)
def _add_bounds(layout: str, model: str) -> str:
    def get_bounds(name: str, kind: str) -> Bounds:
        if _FORMAT_1_NON_NEGATIVE.fullmatch(name):
            return NON_NEGATIVE
        is_fraction = model in _FORMAT_1_UNIT_MODELS and kind in ("mean", "known") and name != "polls_used"
        return UNIT_INTERVAL if is_fraction else UNBOUNDED

    return _format_layout((name, kind, get_bounds(name, kind)) for name, kind in json.loads(layout))


def _explain_database_error(error: sqlite3.DatabaseError, path: Path) -> Exception:
    code = getattr(error, "sqlite_errorname", "")  # absent if Python's own decoding failed
    if code.startswith("SQLITE_IOERR") and "LOCK" in code:
        return build_lock_error(path, code)
    if code.startswith("SQLITE_BUSY"):
        return OSError(f"Cannot use {path}: another program holds its lock. Close it. {RESUME_ADVICE}")
    if code == "SQLITE_FULL":
        hint = "Free some disk space."
    elif code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
        hint = "Check the permissions of the file and its directory."
    elif not code.startswith("SQLITE_IOERR"):
        return build_damage_error(path, error)
    elif (size_limit := _get_file_size_limit()) is not None:  # SQLite does not pass on the errno
        hint = f"The file size limit (ulimit -f) is {size_limit:,} bytes. Raise it."
    else:
        hint = "Check the disk and its quota."
    return OSError(f"Cannot write {path}: {error} ({code}). {hint} {RESUME_ADVICE}")


def _get_file_size_limit() -> int | None:
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        return None
    limit = psutil.Process().rlimit(psutil.RLIMIT_FSIZE)[0]
    return None if limit == psutil.RLIM_INFINITY else limit
