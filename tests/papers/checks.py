"""Compare claims with the manual, and read back the data that a figure draws."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from doxa.papers.formatting import format_band, format_number

CLAIMS_PAGE = Path(__file__).parents[2] / "docs" / "claims.md"
# For each claim id: the paper's value, doxa's value at the full size, the band and the verdict.
DOCUMENTED = {
    row[0]: row[1:]
    for row in re.findall(
        r"^\| ([A-Z]\d\S*) \| .* \| (.*) \| (.*) \| (.*) \| \**(\w+)", CLAIMS_PAGE.read_text(), re.M
    )
}


def check_claims(function, full=False):
    """Run a claim function, and compare its claims with those that docs/claims.md lists for it."""
    claims = function(full)
    assert [claim.id for claim in claims] == [
        claim_id for claim_id in DOCUMENTED if claim_id.partition(".")[0] == function.__name__.upper()
    ]
    has_one_size = len(re.findall(r"\bfull\b", inspect.getsource(function))) == 1
    for claim in claims:
        paper_value, measured, band, verdict = DOCUMENTED[claim.id]
        assert (claim.verdict, format_number(claim.paper_value)) == (verdict, paper_value), claim
        if full or has_one_size:
            assert format_band(claim.band) == band
            assert claim.measured == pytest.approx(float(measured.replace(",", "")), rel=1e-3, abs=1e-10)


def get_curves(ax):
    """Return each line of `ax` by label, as (x, y)."""
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


def get_series(ax):
    """Return the y values of each line of `ax`, except two-point markers such as an axhline."""
    return [line.get_xydata()[:, 1] for line in ax.lines if len(line.get_xydata()) > 2]


def get_bars(ax):
    """Return the heights of each group of bars in `ax`."""
    return [np.asarray(container.datavalues) for container in ax.containers]


def get_table_rows(figure):
    """Return the cells of the table in `figure`, without its headings."""
    cells = figure.axes[0].tables[0].get_celld()
    row_count, column_count = np.add(max(cells), 1)
    return [[cells[row, k].get_text().get_text() for k in range(column_count)] for row in range(1, row_count)]
