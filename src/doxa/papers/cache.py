"""Compute one part of a reproduction and cache it on disk, so that an interrupted run can resume."""

import hashlib
import inspect
import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from doxa import __version__
from doxa.core.progress import Progress
from doxa.io.files import write_atomically
from doxa.papers.catalogue import Part
from doxa.papers.claims import Claim
from doxa.plot.style import save_figure


@dataclass(frozen=True)
class PartResult:
    """The claims of a claim function, or the files of a figure function."""

    part: Part
    claims: list[Claim]
    figure_paths: list[Path]
    cpu_seconds: float
    reused: bool = False


def compute_part(
    part: Part, directory: Path, full: bool, device: str, progress: Progress | None
) -> PartResult:
    """Run `part` and cache it in `directory`. Its JSON record is written last, and marks it as complete."""
    record_path, start_time = directory / f"{part.name}.json", time.process_time()
    record_path.unlink(missing_ok=True)
    output = part.function(full, device, progress) if part.is_slow else part.function(full)
    claims, figure_paths = [], []
    if isinstance(output, Figure):
        for path in (figure_paths := get_figure_paths(part, directory)):
            save_figure(output, path)
    else:
        claims = [replace(claim, measured=float(claim.measured)) for claim in output]
    seconds = time.process_time() - start_time
    record = {"made_by": _get_code_version(part), "seconds": seconds, "claims": list(map(asdict, claims))}
    record["checksum"] = _compute_checksum(record, figure_paths)
    with write_atomically(record_path) as temporary_path:
        temporary_path.write_text(json.dumps(record, default=float))
    return PartResult(part, claims, figure_paths, seconds)


def load_part(part: Part, directory: Path) -> PartResult | None:
    """Return the cached `part`, or None if it is missing, damaged or from another version of the code."""
    try:
        record = dict(json.loads((directory / f"{part.name}.json").read_text()))
        claims = [Claim(**row | {"band": row["band"] and tuple(row["band"])}) for row in record["claims"]]
        figure_paths = [] if claims else get_figure_paths(part, directory)
        is_intact = record.pop("checksum") == _compute_checksum(record, figure_paths)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if not is_intact or record["made_by"] != _get_code_version(part):
        return None
    return PartResult(part, claims, figure_paths, record["seconds"], reused=True)


def get_figure_paths(part: Part, directory: Path) -> list[Path]:
    """Return the paths of the PNG and the PDF file of `part` in `directory`."""
    return [directory / f"{part.name}.{suffix}" for suffix in ("png", "pdf")]


def _compute_checksum(record: dict[str, Any], figure_paths: list[Path]) -> str:
    contents = json.dumps(record, default=float).encode(), *map(Path.read_bytes, figure_paths)
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _get_code_version(part: Part) -> str:
    return f"doxa {__version__}, {hashlib.sha256(inspect.getsource(part.function).encode()).hexdigest()}"
