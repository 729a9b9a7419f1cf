"""Output paths, and writing files so that a crash loses nothing and users' text stays text."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from doxa.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

# The extensions that each output format may have. No extension claims no format, but a figure needs one.
_EXTENSIONS = {
    "netCDF": (".nc", ".nc4", ".netcdf", ".h5", ".hdf5", ""),
    "CSV": (".csv", ".txt", ""),
    "HTML": (".html", ".htm", ""),
    "JSON": (".json", ""),
    "a figure": (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff"),
    "an export": (".csv", ".gexf", ".graphml"),
    "an animation": (".gif", ".webp"),
}
_HINTS = {
    errno.ENOSPC: "Free some disk space.",
    errno.EDQUOT: "Free some disk space, or raise the quota.",
    errno.EFBIG: "Raise the file size limit (ulimit -f).",
}
TEMPORARY_GLOB = f".{'[0-9a-f]' * 12}.partial*"
"""Matches the temporary files of `atomic`, which only a killed process leaves behind."""


def expand_path(path: PathLike) -> Path:
    """Return `path` with a leading ``~`` expanded. Call this before any check on a user's path."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"A path must be a str or a pathlib.Path without NUL characters, not {path!r:.80}.")
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for a file named ~ties.csv)
    # Path drops the "./" of "./~/name", which a second call would then expand.
    return expanded.absolute() if expanded.parts[:1] == ("~",) else expanded


def require_writable(path: PathLike) -> Path:
    """Check an output path, so that a command can fail before its work and not after."""
    target = expand_path(path)
    if target.is_dir():
        raise InputError(f"{target} is a directory. Give the name of a file to write.")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {target}: it is read-only, or not an ordinary file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the directory {target.parent} does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {target}: the directory {target.parent} is read-only.")
    return target


def has_format(path: PathLike, file_format: str) -> bool:
    """Return whether the extension of `path` suits `file_format`."""
    return expand_path(path).suffix.lower() in _EXTENSIONS[file_format]


def require_format(path: PathLike, file_format: str) -> Path:
    """Return the expanded `path` if it is writable and its extension suits `file_format`."""
    target, extensions = expand_path(path), _EXTENSIONS[file_format]
    if not has_format(target, file_format):
        raise InputError(
            f"Cannot write {target}: this output is {file_format}, "
            f"so its extension must be {' or '.join(filter(None, extensions))}."
        )
    return require_writable(target)


def require_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Check the files to write, and that none would replace an input or another of them."""
    in_use = {_identify_file(expand_path(path)) for path in inputs if path}
    for path in map(require_writable, filter(None, outputs)):
        if _identify_file(path) in in_use:
            raise InputError(f"{path} is already an input or output of this command. Write to another file.")
        in_use.add(_identify_file(path))


def _identify_file(path: Path) -> tuple[int, int] | str:
    """The device and inode, which also equate names on a case-insensitive file system, or else the path."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def explain_os_error(error: OSError, action: str, path: PathLike, advice: str = "") -> OSError:
    """Return an error with the `errno` of `error`, whose message names `action`, `path` and the cause."""
    cause = os.strerror(error.errno) if error.errno else str(error)
    sentences = f"Cannot {action} {path}: {cause}.", _HINTS.get(error.errno or 0), advice
    message = " ".join(filter(None, sentences))
    return OSError(error.errno, message) if error.errno else OSError(message)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only if the block succeeds."""
    path = require_writable(path)
    target = Path(os.path.realpath(path))  # A link keeps pointing at the new content.
    temporary_path = target.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise explain_os_error(error, "write", path) from error
    finally:
        temporary_path.unlink(missing_ok=True)


def format_csv(table: "pd.DataFrame") -> str:
    """The table as CSV without its index. Text that a spreadsheet would run gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = cell.replace("\r", "\n")  # A carriage return would go unquoted, and so start a new row.
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    safe = table.apply(lambda column: column if column.dtype.kind in "biufM" else column.map(as_text))
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: "pd.DataFrame", path: PathLike) -> None:
    """Write `csv_text(table)` atomically."""
    with write_atomically(require_format(path, "CSV")) as temporary_path:
        temporary_path.write_text(format_csv(table), encoding="utf-8", newline="")
