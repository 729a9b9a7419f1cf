"""The results of a reproduction as text and as an HTML page."""

import math
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import get_args

from doxa.papers.cache import PartResult
from doxa.papers.catalogue import Paper, Part
from doxa.papers.claims import Band, Verdict
from doxa.reports import encode_png, render_page

REPORT_TITLE = "The papers, recomputed"


def format_summary(results: list[PartResult], full: bool, output_directory: Path) -> str:
    """Return a line of verdict counts for each paper, and a line for each failed claim."""
    lines = []
    for paper, paper_results in group_by_paper(results).items():
        counts = (f"{count} {verdict}" for verdict, count in count_verdicts(paper_results).items() if count)
        lines.append(f"{paper.heading}: {', '.join(counts).replace('differs', 'differing')}.")
        for claim in (claim for result in paper_results for claim in result.claims):
            if claim.verdict == "failed":
                measured, expected = format_number(claim.measured), format_band(claim.band)
                lines.append(f"  FAILED {claim.id}: {claim.statement}: {measured}, not {expected}.")
        if not full:
            lines.append(f"  Smaller than the full size: {paper.size_note}")
    if reused_count := sum(result.reused for result in results):
        lines.append(f"Reused {reused_count} of {len(results)} parts from {output_directory / 'saved'}.")
    return "\n".join([*lines, f"Wrote {output_directory / 'report.html'}, claims.json and figures/."])


def render_report(results: list[PartResult], full: bool, failed: list[str], pending: list[Part]) -> str:
    """Return report.html. `failed` holds claim ids, and `pending` the parts that are not computed yet."""
    values = {"papers": group_by_paper(results), "full": full, "failed": failed, "pending": pending}
    helpers = {helper.__name__: helper for helper in (count_verdicts, encode_png, format_band, format_number)}
    return render_page("reproduction.html", title=REPORT_TITLE, **values, **helpers)


def format_number(value: float | str) -> str:
    """Format a number to four significant digits, or as an integer from 1,000. Text is returned as it is."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def format_band(band: Band | None) -> str:
    """Format a band as a range or, if it is narrow, as its centre and tolerance."""
    if band is None:
        return ""
    low, high = band
    if high == math.inf:
        return f"{format_number(low)} or more"
    if high - low > 1e-3 * abs(high):
        return f"{format_number(low)} to {format_number(high)}"
    return f"{(low + high) / 2:.10g}" + f" ± {(high - low) / 2:.0e}" * (high > low)


def group_by_paper(results: list[PartResult]) -> dict[Paper, list[PartResult]]:
    """Group `results`, which are in the catalogue's order, by their paper."""
    return {paper: list(group) for paper, group in groupby(results, lambda result: result.part.paper)}


def count_verdicts(results: list[PartResult]) -> dict[str, int]:
    """Return the number of claims with each verdict, including zeros."""
    counts = Counter(claim.verdict for result in results for claim in result.claims)
    return {verdict: counts[verdict] for verdict in get_args(Verdict)}
