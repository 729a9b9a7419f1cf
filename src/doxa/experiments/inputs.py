"""The input files of a study."""

import hashlib
import io
import re
from pathlib import Path
from typing import Any

from doxa.config.context import InputFiles
from doxa.core.errors import InputError, build_choice_error
from doxa.experiments.networks import SIGNATURE, decode_network
from doxa.io.tables import require_file_size
from doxa.network.opening import GENERATORS


class StudyFiles(InputFiles):
    """The files that a study names, read once so that every run and every worker sees the same bytes."""

    def __init__(self) -> None:
        super().__init__()
        self.digests: dict[str, str] = {}

    def add_file(self, name: str, path: Path) -> None:
        """Read `path`, which the study calls `name`."""
        if not path.is_file():
            if recipe := re.match(r"([\w-]{2,}):", name):
                raise build_choice_error("kind of network", recipe[1], GENERATORS)
            raise InputError(f"There is no file {path}. Paths in a study are relative to the study file.")
        require_file_size(name, path.stat().st_size)
        self.add_content(name, path.read_bytes())

    def add_content(self, name: str, content: bytes) -> None:
        """Register `content` as the file `name`."""
        self.contents[name], self.digests[name] = content, hashlib.sha256(content).hexdigest()

    def open(self, name: str) -> Any:
        """Return a new binary stream over the file `name`, or the `Network` that it encodes."""
        if self.contents[name].startswith(SIGNATURE):
            return decode_network(self.contents[name])
        stream = io.BytesIO(self.contents[name])
        stream.name = name
        return stream
