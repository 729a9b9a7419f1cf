"""Parse the cells that are particular to poll tables: shares, sample sizes, populations and pollsters."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.io.tables import FOOTNOTE, Column, normalize_name

MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 50, 1_000_000
MAX_ELECTORATE = 2e9
MAX_TOTAL = 1.1  # Rounding can take shares a little past 100%.
INVALID_SHARE = -1.0
SHARE_PROBLEM = "is not a share from 0 to 100%. Correct it or leave it blank."
POPULATIONS = ["likely voters", "registered voters", "voters"]

# A share may be followed by its change, `24 (+1)`, its seats, `40.6 (70)` or `34.2 145/150`, or its margin.
_SHARE = re.compile(
    r"(?P<bound>[<\u2264] ?)?[~\u2248]? ?(?P<number>(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?)(?: ?%)?"
    r"(?: ?\([^()]*\)| ?(?:\u00b1|\+/-) ?[\d.,]+ ?%?| \d{1,3}(?:[-/\u2013]\d+)?(?<! \d{3})"
    r"|(?:(?<=[.,]\d)|(?<=[.,]\d\d)|(?<=%)) \d{3})?",
    re.IGNORECASE,
)
# Words, a seat projection without a share (`? 120`), or a figure that is included in another (`(3.4)`).
_NO_SHARE = re.compile(r"\D*|\W*[^\W\d]{3}(?!.* [\d.,]+%?$).*|[?\u2013\u2014] [\d/\u2013-]+|\([\d.,%]+\)")
_COUNT = re.compile(r"(\d{1,3}(?:[,.'\u2019\s]\d{3})+(?!\d|e\+)|\d+(?:\.\d+)?(?:e\+?\d+)?) ?(k\b)?")
_POPULATION_PATTERNS = [r"\blikely\b|\blv\b", r"\bregistered\b|\brv\b", r"\bvoters?\b|\bv\b"]
_SUBGROUP = re.compile(
    r"\b(democrat|republican|independent|conservative|labour|liberal|dem|rep|gop|ind|men|women|male|female"
    r"|white|black|hispanic|latino|(?<!likely voters )(?<!registered voters )only)s?\b"
    r"|\b(voters|adults|lv|rv) ?[-:\u2013] ?[a-z]|(?!1[5-8]\D+[6-9]\d)\d\d ?[-\u2013] ?\d\d\b"
)
_WHOLE_SAMPLE = re.compile(
    r"(all|total|overall)?( ?((likely|registered) )?(voters|adults|polls|respondents))?"
)
_NOT_A_POLL = re.compile(
    r"\b(general|federal|presidential|parliamentary|legislative|national|state|regional|local|last|previous"
    r"|european|ep|\d{4}) (elections?|referendum)\b|^(election|referendum)s?( day)?( results?)?( \d{4}\b.*)?$"
    r"|^((voting|final|actual|official|election|referendum|\d{4}) )*results?\b|\b(average|exit polls?)\b"
    r"|\belection( results?)?( \d{4})?$|^(actual|poll of polls|ge ?\d{2,4}|\d{4} ge)$"
    r"|^\w*wahl\b|ergebnis\b|^(élections?|elecciones|elezioni|eleiç(ão|ões)|\w*verkiezing(en)?)\b"
    r"|^(r[eé]sultats?|resultados?|risultat[io]|uitslag)\b|^\w*(valg(et)?|valet|dagsval|vaalit|valg?resultat\w*)\b"
)


class RowError(NamedTuple):
    """An invalid cell, which is raised only if its row and its answer are used."""

    line: int
    """The first line of the question that the cell belongs to."""
    answer: str | None
    """The candidate or other answer whose share is invalid, or None if the whole question is."""
    message: str


def format_cell_error(cells: pd.Series, line: int, problem: str, file: str | None) -> str:
    """Return the message for one cell of a column that is indexed by line."""
    location = f"{file}, line" if file else "Row"
    return f"{location} {line}, column {cells.name!r}: {str(cells[line])[:60]!r} {problem}"


def map_cells(cells: pd.Series, parse: Callable[[str], Any]) -> np.ndarray:
    """Apply `parse` once to each distinct cell, and return a value for every cell. A blank is ""."""
    codes, distinct = pd.factorize(cells)
    values = [*map(parse, distinct.tolist()), parse("")]
    return np.array(values, object if isinstance(values[-1], str) else None)[codes]


def strip_footnotes(cell: str) -> str:
    return " ".join(re.sub(FOOTNOTE, "", cell).split())


def clean_answer_name(cell: str) -> str:
    """Return `Remain` for `Remain (%)[a]`."""
    return re.sub(r"^% ?|[ ,_]*[(\[]?(\bin )?%[)\]]?$", "", strip_footnotes(cell))


@lru_cache(maxsize=2**14)
def parse_share(cell: str) -> float:
    """Return a share as written, NaN if the cell gives none, or INVALID_SHARE. `<1%` is half its bound."""
    text = unicodedata.normalize("NFKC", strip_footnotes(cell))
    if not (match := _SHARE.fullmatch(text)):
        return np.nan if _NO_SHARE.fullmatch(text) else INVALID_SHARE
    share = float(match["number"].replace(",", ".")) / (2 if match["bound"] else 1)
    return share if share <= 100 else INVALID_SHARE


def parse_shares(cells: pd.Series) -> np.ndarray:
    """Apply `parse_share` to a column."""
    try:
        shares = pa.array(cells.array).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return map_cells(cells, parse_share)
    return np.where((shares < 0) | (shares > 100), INVALID_SHARE, shares)


def holds_shares(column: Column) -> bool:
    """Return whether a column is mostly numbers from 0 to 100. Leads go below zero, and counts above 100."""
    sample = [cell for cell in column.sample if re.match(r"\W*\d", cell)]
    signed_count = sum(cell[0] in "-+\u2212" for cell in sample)
    valid_count = sum(parse_share(cell) >= 0 for cell in sample)
    return 2 * valid_count > len(sample) and signed_count <= max(1, len(sample) / 20)


def parse_sample_size(cell: str) -> float:
    """Return the count in `1,013`, `~2000`, `T - 1.013` or `800 LV`, or NaN."""
    if cell.isascii() and cell.isdecimal():
        return float(cell)
    if not (match := _COUNT.search(text := strip_footnotes(cell).lower())):
        return np.nan
    is_grouped = re.fullmatch(r"\d{1,3}(\D\d{3})+", match[1])
    count = float(re.sub(r"\D", "", match[1]) if is_grouped else match[1]) * (1000 if match[2] else 1)
    return -count if text.startswith("-") else count


def rank_population(cell: str) -> int:
    """Return the cell's index in POPULATIONS, or the length of that list."""
    text = "" if cell.isdecimal() else re.sub(r"\d", " ", cell.lower())
    ranks = (rank for rank, pattern in enumerate(_POPULATION_PATTERNS) if text and re.search(pattern, text))
    return next(ranks, len(POPULATIONS))


def is_subgroup(population: str) -> bool:
    return bool(_SUBGROUP.search(population.lower()))


def is_whole_sample(subgroup: str) -> bool:
    return bool(_WHOLE_SAMPLE.fullmatch(subgroup.lower()))


def is_result(cell: str) -> bool:
    """Return whether a label marks an election result or an average. A client, after a slash, is ignored."""
    return cell.upper() != cell.lower() and bool(
        _NOT_A_POLL.search(strip_client(cell).lower().replace("_", " "))
    )


def is_label(cell: str) -> bool:
    """Return whether a cell has letters and no digits."""
    return cell.upper() != cell.lower() and not re.search(r"\d", cell)


def strip_client(pollster: str) -> str:
    """Return `YouGov` for `YouGov/The Times[3]`."""
    return strip_footnotes(pollster).split("/")[0].strip()


def parse_sponsor(pollster: str) -> str:
    """Return the party in a label such as `PPP (D)` or `GQR (D-Democracy Corps)`, or ""."""
    match = re.search(r"\(([DR])[-)]", pollster)
    return match[1] if match else ""


def normalize_party(name: str) -> str:
    """Return one spelling for a party or candidate, so that `DEM`, `(D)` and `Democratic` are equal."""
    if re.fullmatch("d|dem|democrat(s|ic)?", key := normalize_name(name)):
        return "democrat"
    return "republican" if re.fullmatch("r|rep|gop|republicans?", key) else key


def map_names(cells: pd.Series, clean: Callable[[str], str]) -> np.ndarray:
    """Clean each name. Names that differ only in case, spacing or punctuation take the first spelling."""
    spellings = {"": ""}
    return map_cells(cells, lambda cell: spellings.setdefault(normalize_name(name := clean(cell)), name))
