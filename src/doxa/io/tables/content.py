"""Read a file's bytes within a size limit, decompress them and decode them to text."""

import gzip
import io
import os
import unicodedata
import zlib
from pathlib import Path
from typing import IO, Any, NamedTuple

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.memory import require_memory

MAX_BYTES = 1_000_000_000
MAX_EXPANSION = 100  # For a large compressed file. Real tables compress about tenfold.

_MEMORY_PER_BYTE = 16
_GZIP_MAGIC, _ZIP_MAGIC = b"\x1f\x8b", b"PK\x03\x04"


class Content(NamedTuple):
    """A file that has been read.

    Parameters
    ----------
    name : str
        The file's name in messages.
    data : str or bytes
        Text with NFC accents and LF line ends, or the bytes of a workbook.
    notes : tuple of str
        What was assumed in reading it.
    """

    name: str
    data: str | bytes
    notes: tuple[str, ...] = ()


FileInput = str | os.PathLike[str] | IO[Any] | Content
"""A path or an open file, whose `name` appears in messages, or content that was already read."""


def read_content(source: FileInput, encoding: str | None = None) -> Content:
    """Read a file, decompress it if it is gzipped, and decode it unless it is a workbook.

    Parameters
    ----------
    source : path or file object
        The file to read.
    encoding : str, optional
        The text encoding. By default chardet detects it, and `notes` names it unless it is Unicode.

    Returns
    -------
    Content
    """
    if isinstance(source, Content):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises for an unknown user)
        if path.is_dir():
            raise InputError(f"{path} is a directory. Give the name of a file.")
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        name = path.name
        require_file_size(name, path.stat().st_size)
        with path.open("rb") as stream:
            data = stream.read() if path.is_file() else _read_capped(stream)
    elif hasattr(source, "read"):
        name, data = Path(str(getattr(source, "name", "The file"))).name, _read_capped(source)
        encoding = "utf-8-sig" if isinstance(source, io.TextIOBase) else encoding
    else:
        raise InputError(f"Give a file's path or an open file, not a {type(source).__name__}.")
    require_file_size(name, len(data))
    if data.startswith(_GZIP_MAGIC):
        data = _decompress(name, data)
    return Content(name, data) if data.startswith(_ZIP_MAGIC) else _decode(name, data, encoding)


def require_file_size(name: str, size: int) -> None:
    """Raise InputError if a file of `size` bytes exceeds the limit or cannot be parsed in the free memory.

    Parameters
    ----------
    name : str
        The file's name in messages.
    size : int
    """
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. Use a part of it.")
    require_memory(size * _MEMORY_PER_BYTE, f"Use a part of {name}.")


def _decode(name: str, data: bytes, encoding: str | None) -> Content:
    import chardet

    hint = format_parameter("encoding")
    codec = encoding or chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=False)["encoding"]
    if codec is None:
        raise InputError(f"{name} is not a text file. Save it as CSV or .xlsx, or give its {hint}.")
    try:
        text = unicodedata.normalize("NFC", data.decode(codec).removeprefix("\ufeff"))
    except (LookupError, TypeError, UnicodeError) as error:
        raise InputError(f"Cannot decode {name} as {codec!r}: {error}. Give another {hint}.") from error
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if encoding or codec.lower().startswith(("ascii", "utf")):
        return Content(name, text)
    return Content(name, text, (f"Decoded the text as {codec}. If names look wrong, give {hint}.",))


def _read_capped(stream: IO[Any]) -> bytes:
    """Read to the end or just past MAX_BYTES, because a pipe does not report its size."""
    buffer = io.BytesIO()
    while buffer.tell() <= MAX_BYTES and (block := stream.read(1 << 22)):
        buffer.write(block.encode() if isinstance(block, str) else block)
    return buffer.getvalue()


def _decompress(name: str, data: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            # Seeking discards what it decompresses, so measuring the size allocates nothing.
            size_limit = min(MAX_BYTES, max(MAX_BYTES // 5, MAX_EXPANSION * len(data)))
            if (size := stream.seek(size_limit + 1)) > size_limit:
                raise InputError(
                    f"{name} unpacks past its limit of {size_limit / 1e6:,.0f} MB. Use a part of it."
                )
            require_file_size(name, size)
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file. Copy it again.") from error
