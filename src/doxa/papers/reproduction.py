"""Recompute the papers' claims and figures, and write them to an output directory."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress, scale_progress
from doxa.io.files import PathLike, expand_path, require_writable, write_atomically
from doxa.kernels.belief.engine import require_device
from doxa.papers.cache import PartResult, compute_part, get_figure_paths, load_part
from doxa.papers.catalogue import Part, select_papers
from doxa.papers.formatting import REPORT_TITLE, count_verdicts, format_summary, group_by_paper, render_report
from doxa.reports import write_page

_SLOW_PART_WEIGHT = 100  # the work of a slow part at the full size, relative to another part
# For each output file, a substring that identifies it as written by `reproduce`.
_SIGNATURES = {"report.html": f"<title>{REPORT_TITLE}</title>", "claims.json": '"paper_value":'}


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The result of `reproduce`.

    Attributes
    ----------
    output_directory : pathlib.Path
        The directory with report.html, claims.json and figures/.
    full : bool
        Whether the papers' own ensemble sizes were used.
    part_results : list of PartResult
        The output of each claim function and figure function.
    """

    output_directory: Path
    full: bool
    part_results: list[PartResult]

    @property
    def claims(self) -> pd.DataFrame:
        """A row for each claim, indexed by id, with the fields of claims.json."""
        return pd.DataFrame(_build_claim_records(self.part_results)).set_index("id")

    @property
    def failed(self) -> list[str]:
        """The ids of the claims whose measured value is outside their band."""
        return [row["id"] for row in _build_claim_records(self.part_results) if row["verdict"] == "failed"]

    @property
    def figures(self) -> dict[str, Path]:
        """The PNG file of each figure, by name. Its PDF file has the same stem."""
        names = (result.part.name for result in self.part_results if result.figure_paths)
        return {name: self.output_directory / "figures" / f"{name}.png" for name in names}

    def facts(self) -> dict[str, Any]:
        """Return the summary as plain data.

        Returns
        -------
        dict
            The verdict counts of each paper, the failed claims, the figure paths and each part's CPU time.
        """
        papers = group_by_paper(self.part_results)
        return {
            "folder": self.output_directory,
            "full": self.full,
            "verdicts": {paper.name: count_verdicts(results) for paper, results in papers.items()},
            "failed": self.failed,
            "smaller": {} if self.full else {paper.name: paper.size_note for paper in papers},
            "figures": self.figures,
            "reused": sum(result.reused for result in self.part_results),
            "processor_seconds": {each.part.name: round(each.cpu_seconds, 2) for each in self.part_results},
        }

    def __repr__(self) -> str:
        return format_summary(self.part_results, self.full, self.output_directory)


@accept_progress("Reproducing")
def reproduce(
    out: PathLike,
    papers: str | Iterable[str] | None = None,
    *,
    full: bool = False,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> Reproduction:
    """Recompute the papers' claims and figures.

    Each finished claim and figure is cached in `out`/saved, so the same call resumes after an interruption.

    Parameters
    ----------
    out : str or os.PathLike
        The output directory, which receives report.html, claims.json and figures/.
    papers : str or iterable of str, optional
        Any of "bu", "horstman", "brody", "brody-meier" and "large" (10,000 agents). By default, all.
    full : bool, default False
        Use the papers' own ensemble sizes instead of smaller ones.
    device : {"cpu", "cuda"}, default "cpu"
        Where Horstman's heat maps run. They are most of the work at the full size.
    progress : bool or callable, optional
        True shows a progress bar. A callable receives the fraction done.

    Returns
    -------
    Reproduction
        The table of `claims`, the ids of those that `failed`, and the paths of the `figures`.

    Raises
    ------
    InputError
        If a paper is unknown, or an output would replace a file that `reproduce` did not write.

    Examples
    --------
    >>> result = doxa.reproduce("out", "brody")
    >>> claim = result.claims.loc["E1"]
    >>> print(claim["paper_value"], round(claim["measured"], 3), claim["verdict"])
    0.473 0.473 reproduced
    """
    parts = [part for paper in select_papers(papers) for part in paper.list_parts()]
    require_device(device)
    directory = expand_path(out)
    cache_directory = _create_directories(directory, full, parts)
    results = {part: load_part(part, cache_directory) for part in parts}
    pending = sorted((part for part in parts if not results[part]), key=lambda part: part.is_slow)
    weights = [_SLOW_PART_WEIGHT if full and part.is_slow else 1 for part in pending]
    fractions = np.cumsum([0, *weights]) / max(sum(weights), 1)
    for part, start, end in zip(pending, fractions, fractions[1:], strict=False):
        if full and part.is_slow:  # so that the finished parts can be read meanwhile
            _write_outputs(directory, full, results)
        results[part] = compute_part(
            part, cache_directory, full, device, scale_progress(progress, start, end)
        )
        if progress:
            progress(end)
    return _write_outputs(directory, full, results)


def _create_directories(output_directory: Path, full: bool, parts: list[Part]) -> Path:
    """Check and create the output directories, and return the cache directory of this size."""
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"{output_directory} is a file. A reproduction needs an output directory.")
    for path in _find_foreign_files(output_directory, parts):
        raise InputError(f"{path} was not written by doxa. Move it, or use another output directory.")
    cache_directory = output_directory / "saved" / ("full" if full else "default")
    for directory in (cache_directory, output_directory / "figures"):
        directory.mkdir(parents=True, exist_ok=True)
    for name in _SIGNATURES:
        require_writable(output_directory / name)
    return cache_directory


def _find_foreign_files(output_directory: Path, parts: list[Part]) -> Iterator[Path]:
    """Yield the existing files that a reproduction would replace but did not write."""
    for name, signature in _SIGNATURES.items():
        if (path := output_directory / name).is_file() and signature.encode() not in path.read_bytes():
            yield path
    report_path = output_directory / "report.html"
    report = report_path.read_bytes() if report_path.is_file() else b""
    for part in parts:
        is_cached = any(output_directory.glob(f"saved/*/{part.name}.*"))
        if not is_cached and f'<figure id="{part.name}">'.encode() not in report:
            yield from filter(Path.exists, get_figure_paths(part, output_directory / "figures"))


def _write_outputs(directory: Path, full: bool, results: dict[Part, PartResult | None]) -> Reproduction:
    """Write figures/, claims.json and report.html. A part whose result is None is listed as pending."""
    finished = list(filter(None, results.values()))
    pending = [part for part, result in results.items() if not result]
    for path in (path for result in finished for path in result.figure_paths):
        with write_atomically(directory / "figures" / path.name) as temporary_path:
            shutil.copyfile(path, temporary_path)
    with write_atomically(directory / "claims.json") as temporary_path:
        temporary_path.write_text(
            json.dumps(_build_claim_records(finished), indent=2, allow_nan=False) + "\n"
        )
    reproduction = Reproduction(directory, full, finished)
    write_page(render_report(finished, full, reproduction.failed, pending), directory / "report.html")
    return reproduction


def _build_claim_records(results: list[PartResult]) -> list[dict[str, Any]]:
    """Return the entries of claims.json."""
    return [
        {
            "id": claim.id,
            "paper": result.part.paper.name,
            "topic": result.part.caption,
            "statement": claim.statement,
            "paper_value": claim.paper_value,
            "measured": _to_json_number(claim.measured),
            "band": claim.band and list(map(_to_json_number, claim.band)),
            "verdict": claim.verdict,
            "reason": claim.reason,
            "size": claim.size,
        }
        for result in results
        for claim in result.claims
    ]


def _to_json_number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
