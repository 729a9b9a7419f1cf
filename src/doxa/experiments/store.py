"""A study's output directory: its definition, copies of its input files, and every finished block of runs."""

import errno
import itertools
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import filelock

from doxa.core.errors import InputError
from doxa.experiments.database import (
    CHUNK_COLUMNS,
    CHUNK_IS_INTACT,
    FORMAT_VERSION,
    MIGRATION_FROM_1,
    RESUME_ADVICE,
    SCHEMA,
    STUDY_IS_INTACT,
    ResultChunk,
    build_damage_error,
    build_lock_error,
    hash_row,
    open_database,
)
from doxa.experiments.parsing import StudySource, parse_study, read_study
from doxa.experiments.study import SAMPLE, Point, Study, Task, encode_point, find_differences
from doxa.experiments.values import format_value
from doxa.io.files import TEMPORARY_GLOB, PathLike, expand_path, explain_os_error, write_atomically

DATABASE_FILE, FAILURES_FILE = "study.sqlite", "failures.csv"
TABLE_FILE, DATASET_FILE, FIGURE_FILE = "results.csv", "results.nc", "results.png"
_LOCK_FILE = "study.lock"
_OTHER_DIRECTORY = "use another output directory."


class StudyStore:
    """The stored state of a study, from `lock_store` or `open_store`. Every write is one transaction."""

    def __init__(self, directory: Path, connection: sqlite3.Connection) -> None:
        self.directory, self._connection = directory, connection

    def load_study(self) -> Study | None:
        """Return the stored study after verifying its checksums, or None if none was saved yet."""
        version, path = self._fetch_scalar("PRAGMA user_version"), self.directory / DATABASE_FILE
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, from a newer doxa. Upgrade doxa to open it.")
        if version < 1:
            if self._fetch_scalar("SELECT count(*) FROM sqlite_master"):
                raise build_damage_error(path, "it has no format version")
            return None
        is_intact = STUDY_IS_INTACT if version > 1 else "json_valid(keys) AND json_valid(files)"
        row = self._connection.execute(f"SELECT keys, files, {is_intact} FROM study").fetchone()
        if row is None and not self.count_finished_runs():
            return None
        if row is None or not row[2]:
            raise build_damage_error(path, "the table `study` fails its check")
        digests = json.loads(row[1])
        paths = {name: self.directory / "inputs" / digest for name, digest in digests.items()}
        damaged = [name for name, path in paths.items() if not path.is_file()]
        if not damaged:
            study = parse_study(json.loads(row[0]), paths.__getitem__)
            damaged = [name for name, digest in study.files.digests.items() if digest != digests[name]]
        for name in damaged:
            raise InputError(f"The copy of {name} is missing or damaged. Copy the original to {paths[name]}.")
        return study

    def read_continuation(self, source: StudySource, device: str) -> Study:
        """Read a study, and reject it unless it includes every finished run of the stored one."""
        if (status := self._fetch_scalar("PRAGMA integrity_check(1)")) != "ok":
            raise build_damage_error(self.directory / DATABASE_FILE, status)
        if (old := self.load_study()) is None:
            require_no_outputs(self.directory)
        new = read_study(source, None if old is None else old.seed, device)
        if old is None or (
            self._fetch_scalar("SELECT count(*) FROM failures") and not self.count_finished_runs()
        ):
            return new  # if every point failed, replacing the study loses nothing
        for difference in find_differences(old, new):
            raise InputError(
                f"{self.directory} holds a different study: {difference}. "
                f"Nothing was changed. Undo that, or {_OTHER_DIRECTORY}"
            )
        for excluded in self._find_excluded_runs(new):
            raise InputError(
                f"{self.directory} holds finished work for {excluded}, which this study omits. "
                f"Nothing was changed. Include it again, or {_OTHER_DIRECTORY}"
            )
        return new

    def _find_excluded_runs(self, study: Study) -> Iterator[str]:
        """Describe the finished runs that lie outside `study`."""
        axes = {key: set(map(format_value, values)) for key, values in study.vary.items()}
        query = "SELECT point, max(repeat) + 1, max(first + replicas) FROM pieces GROUP BY point"
        for point_key, repeats, replicas in self._connection.execute(query):
            point = json.loads(point_key)
            for key, values in axes.items():
                if format_value(point[key]) not in values:
                    yield f"{key} = {format_value(point[key])}"
            counts = {"samples": point.get(SAMPLE, -1) + 1, "repeats": repeats, "replicas": replicas}
            for key, count in counts.items():
                if count > getattr(study, key):
                    yield f"more than {getattr(study, key):,} {key}"

    def discard_damaged_chunks(self) -> int:
        """Delete the chunks that fail their checksum and return their count. Format 1 is migrated instead."""
        if (version := self._fetch_scalar("PRAGMA user_version")) == 1:
            self._connection.executescript(MIGRATION_FROM_1)
        if version < 2:
            return 0
        with self._connection:
            return self._connection.execute(f"DELETE FROM pieces WHERE NOT {CHUNK_IS_INTACT}").rowcount

    def discard_format_1_chunks(self) -> int:
        """Delete all chunks if they were migrated from format 1, and return their count."""
        if not self._fetch_scalar("PRAGMA application_id"):
            return 0
        with self._connection:
            count = self._connection.execute("DELETE FROM pieces").rowcount
            self._connection.execute("PRAGMA application_id = 0")
        return count

    def save_study(self, study: Study) -> None:
        """Store `study` and its input files, and clear the failures so that those points are retried."""
        for pattern in TEMPORARY_GLOB, f"inputs/{TEMPORARY_GLOB}":
            for path in list(self.directory.glob(pattern)):
                path.unlink()
        for name, digest in study.files.digests.items():
            if not (path := self.directory / "inputs" / digest).exists():
                path.parent.mkdir(exist_ok=True)
                with write_atomically(path) as temporary_path:
                    temporary_path.write_bytes(study.files.contents[name])
        self._connection.executescript(SCHEMA)
        with self._connection:
            self._connection.execute("DELETE FROM failures")
            self._connection.execute("DELETE FROM study")
            row = json.dumps(study.to_table()), json.dumps(study.files.digests)
            self._connection.execute("INSERT INTO study VALUES (?, ?, ?)", (*row, hash_row(*row)))

    def count_finished_runs(self) -> int:
        """Return the number of replicas in all stored chunks."""
        has_tables = self._fetch_scalar("PRAGMA user_version")
        return has_tables and self._fetch_scalar("SELECT coalesce(sum(replicas), 0) FROM pieces")

    def find_missing_tasks(self, study: Study, point: Point) -> Iterator[Task]:
        """Yield a task for each range of replicas of `point` that has no stored chunk."""
        query = "SELECT repeat, first, replicas FROM pieces WHERE point = ? ORDER BY repeat, first"
        rows = self._connection.execute(query, [encode_point(point)]).fetchall()
        finished = {repeat: list(group) for repeat, group in itertools.groupby(rows, lambda row: row[0])}
        for repeat in range(study.repeats):
            start = 0
            for _, first, count in [*finished.get(repeat, []), (repeat, study.replicas, 0)]:
                if first > start:
                    yield Task(point, repeat, range(start, first))
                start = first + count

    def save_results(self, chunks: Iterable[ResultChunk], failures: Iterable[tuple[Task, str]]) -> None:
        """Store `chunks`, and for each failed point the error of its lowest repeat."""
        with self._connection:
            rows = ((*chunk, hash_row(*chunk)) for chunk in chunks)
            self._connection.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._connection.executemany(
                "INSERT INTO failures VALUES (?, ?, ?) ON CONFLICT (point) DO UPDATE "
                "SET repeat = excluded.repeat, error = excluded.error WHERE excluded.repeat < repeat",
                [(encode_point(task.point), task.repeat, error) for task, error in failures],
            )

    def load_chunks(self, point: Point) -> list[ResultChunk]:
        """Return the verified chunks of `point`, ordered by repeat and first replica."""
        query = (
            f"SELECT {CHUNK_COLUMNS}, {CHUNK_IS_INTACT} FROM pieces WHERE point = ? ORDER BY repeat, first"
        )
        rows = self._connection.execute(query, [encode_point(point)]).fetchall()
        if not all(row[-1] for row in rows):
            raise InputError(f"{self.directory / DATABASE_FILE} was damaged during this run. {RESUME_ADVICE}")
        return [ResultChunk._make(row[:-1]) for row in rows]

    def load_failure(self, point: Point) -> tuple[int, str]:
        """Return the lowest failed repeat of `point` and its error message."""
        query = "SELECT repeat, error FROM failures WHERE point = ?"
        return self._connection.execute(query, [encode_point(point)]).fetchone()

    def _fetch_scalar(self, query: str) -> Any:
        return self._connection.execute(query).fetchone()[0]


@contextmanager
def lock_store(out: PathLike, source: StudySource, device: str) -> Iterator[tuple[StudyStore, Study]]:
    """Create or open the store in `out` under an exclusive lock, and yield it with the study to run."""
    directory, study = expand_path(out), None
    database_path, lock_path = directory / DATABASE_FILE, directory / _LOCK_FILE
    if not database_path.exists():
        study = read_study(source, device=device)  # first, so that an invalid study creates no directory
        require_no_outputs(directory)
        directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(lock_path, timeout=0))
        except filelock.Timeout:
            message = f"Another process is running a study in {directory}. Wait for it, or {_OTHER_DIRECTORY}"
            raise InputError(message) from None
        except NotImplementedError as error:
            raise build_lock_error(lock_path, error) from error
        except OSError as error:
            if error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise build_lock_error(lock_path, os.strerror(error.errno)) from error
            raise explain_os_error(error, "lock", lock_path) from error
        study = None if database_path.exists() else study  # another process may have created it meanwhile
        store = stack.enter_context(_connect_store(directory))
        yield store, study or store.read_continuation(source, device)


@contextmanager
def open_store(out: PathLike) -> Iterator[StudyStore]:
    """Open the existing store in `out` for reading, without a lock. Its study may be running."""
    directory = expand_path(out)
    if not (directory / DATABASE_FILE).is_file():
        raise InputError(f"{directory} holds no study. Give the output directory of a sweep.")
    with _connect_store(directory) as store:
        yield store


def require_no_outputs(directory: Path) -> None:
    """Raise `InputError` if a new study in `directory` would overwrite a file."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. A study needs an output directory.")
    for name in (TABLE_FILE, DATASET_FILE, FIGURE_FILE, FAILURES_FILE):
        if (path := directory / name).exists():
            raise InputError(f"{path} belongs to no study. Move it, or {_OTHER_DIRECTORY}")


@contextmanager
def _connect_store(directory: Path) -> Iterator[StudyStore]:
    with open_database(directory / DATABASE_FILE) as connection:
        try:
            yield StudyStore(directory, connection)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise OSError(error.errno, f"{error.strerror} {RESUME_ADVICE}", error.filename) from error
            raise
