"""Split delimited text into rows of cells, before any header is identified."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doxa.core.errors import InputError
from doxa.io.tables.names import normalize_name

SAMPLE_ROWS = 200

_SAMPLE_CHARACTERS = 200_000
_SPACE = " "
_NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d+)?")
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"(?![^\s,;|])')
_SPREADSHEET_ERROR = r"^#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?)"
_COMMENT = r'^([#%]([^,;]|$)|//|```|"?sep=.?"?$|[-|+: ]*---[-|+: ]*$)'
_HASHTAG = r"#\pL[\pL\pN_]*([,;|\s]|$)"
_INVISIBLE = {"\xa0": " ", "\u202f": " ", "\u2009": " ", "\u200b": "", "\ufeff": "", "\xad": ""}


@dataclass
class Cells:
    """Ragged rows: row r is `values[starts[r]:starts[r + 1]]`, from line `lines[r]`. A blank cell is ""."""

    values: pa.Array
    starts: np.ndarray
    lines: np.ndarray
    separator: str | None = ","
    """None for a workbook or an HTML table."""
    quoted: bool = False

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, list[str]]], separator: str | None) -> "Cells":
        values: list[str] = []
        starts, lines = [0], []
        for line, row in rows:
            values += row
            starts.append(len(values))
            lines.append(line)
        array = _replace_invisible(pa.array(values, pa.large_string()), "".join(values))
        return cls(pc.utf8_trim_whitespace(array), np.array(starts), np.array(lines, int), separator, True)

    def get_row(self, index: int) -> list[str]:
        return self.values[self.starts[index] : self.starts[index + 1]].to_pylist()

    def get_rows(self, indices: np.ndarray) -> list[list[str]]:
        return pa.LargeListArray.from_arrays(self.starts, self.values).take(indices).to_pylist()


def split_text(name: str, text: str, known_headings: Collection[str]) -> tuple[Cells, dict[int, str]]:
    """Return the cells of delimited text, and its first comments by line number."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    is_padded = not text.isascii() or " " in text or "\t" in text
    trimmed = pc.utf8_trim_whitespace(lines) if is_padded else lines
    has_comments = any(mark in text for mark in [*"#%/`=", "---"])
    is_comment = _find_comments(trimmed) if has_comments else np.zeros(len(lines), bool)
    is_filled = pc.binary_length(trimmed).to_numpy() > 0
    indices = np.flatnonzero(~is_comment & is_filled)
    sample = lines.take(indices[:SAMPLE_ROWS]).to_pylist()
    separator, width = _infer_separator(name, sample, indices, known_headings)
    if separator == _SPACE:
        lines = pc.replace_substring_regex(trimmed, r"\s+#\s.*", "") if "#" in text else trimmed
    elif width > 1 and is_comment[indices[0] :].any():
        is_comment[_find_hash_labels(text, trimmed, is_comment, indices[0], separator, width)] = False
        indices = np.flatnonzero(~is_comment & is_filled)
    comment_indices = np.flatnonzero(is_comment)[:SAMPLE_ROWS]
    comments = dict(
        zip((comment_indices + 1).tolist(), trimmed.take(comment_indices).to_pylist(), strict=True)
    )
    data = lines.take(indices)
    rows = pc.ascii_split_whitespace(data) if separator == _SPACE else pc.split_pattern(data, separator)
    values, quoted = _replace_invisible(rows.flatten(), text), '"' in text
    values = pc.utf8_trim_whitespace(values) if is_padded else values
    if quoted:
        quote_counts = pc.count_substring(values, '"').to_numpy()
        is_enclosed = pc.and_(pc.starts_with(values, '"'), pc.ends_with(values, '"')).to_numpy(False)
        # A split inside quotes leaves an unpaired quote. Only then is the slower csv module needed.
        if (quote_counts != 2 * is_enclosed).any():
            quoted_rows = _iterate_quoted_rows(name, lines.to_pylist(), is_comment, separator)
            return Cells.from_rows(quoted_rows, separator), comments
        values = pc.utf8_trim(values, '" \t')
    return Cells(values, rows.offsets.to_numpy(), indices + 1, separator, quoted), comments


def split_line(line: str, separator: str) -> list[str]:
    """Split one line into stripped cells, respecting quotes.

    Parameters
    ----------
    line, separator : str

    Returns
    -------
    list of str
    """
    return [cell.strip() for cell in next(_create_reader([line], separator), [])]


def _replace_invisible(values: pa.Array, text: str) -> pa.Array:
    """Make cells that look equal compare equal. `text` shows which characters occur at all."""
    for character, replacement in _INVISIBLE.items():
        if not text.isascii() and character in text:
            values = pc.replace_substring(values, character, replacement)
    return values


def _find_comments(lines: pa.Array) -> np.ndarray:
    """Mask comments, rules, code fences and Excel's `sep=`. A hashtag among hashtags is a label."""
    mask = pc.match_substring_regex(lines, _COMMENT).to_numpy(False)
    mask[mask] = ~pc.match_substring_regex(lines.filter(mask), _SPREADSHEET_ERROR).to_numpy(False)
    is_hashtag = pc.match_substring_regex(lines.filter(mask), f"^{_HASHTAG}").to_numpy(False)
    if is_hashtag.any():
        in_data = pc.match_substring_regex(lines.filter(~mask), rf"[,;|\s]{_HASHTAG}")
        in_comments = pc.match_substring_regex(lines, rf"^#\pL.*[,;|\s]{_HASHTAG}")
        if (
            pc.any(in_data).as_py()
            or pc.any(in_comments).as_py()
            or is_hashtag.sum() > max(1, len(lines) / 3)
        ):
            mask[np.flatnonzero(mask)[is_hashtag]] = False
    return mask


def _find_hash_labels(
    text: str, lines: pa.Array, is_comment: np.ndarray, first_row: int, separator: str, width: int
) -> list[int]:
    """Find the full rows whose first cell starts with `#`, as `#1 Fan` does.

    The row is commented out if its first cell without the `#` has no letter or occurs in another row.
    """
    indices = first_row + np.flatnonzero(is_comment[first_row:])[:SAMPLE_ROWS]
    return [
        index
        for index, line in zip(indices.tolist(), lines.take(indices).to_pylist(), strict=True)
        if re.match(r"#\w", line)
        and len(row := split_line(line[1:], separator)) == width
        and any(map(str.isalpha, row[0]))
        and not (f"\n{row[0]}{separator}" in text or f"{separator}{row[0]}" in text)
    ]


def _create_reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == _SPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _iterate_quoted_rows(
    name: str, lines: list[str], is_comment: np.ndarray, separator: str
) -> Iterator[tuple[int, list[str]]]:
    start_line = 0  # The line on which the current row began, or 0 between rows.

    def iterate_lines() -> Iterator[str]:
        nonlocal start_line
        for number, (line, is_skipped) in enumerate(zip(lines, is_comment.tolist(), strict=True), 1):
            if start_line or not is_skipped:
                start_line = start_line or number
                yield line + "\n"
        if start_line:
            raise csv.Error

    try:
        for row in _create_reader(iterate_lines(), separator):
            yield start_line, row
            start_line = 0
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start_line}: a quotation mark opens a cell that never ends."
        ) from error


def _infer_separator(
    name: str, lines: list[str], indices: np.ndarray, known_headings: Collection[str]
) -> tuple[str, int]:
    """Return the separator outside quotes that gives most rows one width, and that width."""
    line_count = max(5, int(np.searchsorted(np.cumsum([len(line) for line in lines]), _SAMPLE_CHARACTERS)))
    sample = "\n".join(lines[:line_count])
    lines = _QUOTED_CELL.sub(lambda cell: re.sub(r"[\s,;|]", "_", cell[0][1:-1]) or "_", sample).split("\n")
    words = [line.replace("\t", " ").split() for line in lines]
    scores = {mark: _score_widths([line.count(mark) + 1 for line in lines]) for mark in "\t;|,"}
    best = max(scores, key=lambda mark: scores[mark][0])
    space_score, space_width = _score_widths(list(map(len, words)))
    is_numeric = sum(all(map(_NUMBER.fullmatch, row)) for row in words) >= len(words) / 2
    if scores[best][0]:
        # Numbers may be separated by both tabs and spaces, or by spaces while they have decimal commas.
        uses_spaces = is_numeric and space_width > scores[best][1]
    else:
        has_lone_heading = len(words) > 1 and len(words[0]) == 1 and indices[1] == indices[0] + 1
        is_prose = (
            name.lower().endswith(".csv")
            and not _QUOTED_CELL.search(sample)
            and not any(_NUMBER.fullmatch(word) for row in words for word in row)
            and not any(sum(normalize_name(word) in known_headings for word in row) > 1 for row in words[:5])
        )
        uses_spaces = space_score > 0 and (is_numeric or not (has_lone_heading or is_prose))
    return (_SPACE, space_width) if uses_spaces else (best, scores[best][1])


def _score_widths(widths: list[int]) -> tuple[float, int]:
    """Return how consistent the rows' widths are (0 if most rows have one cell), and the commonest width."""
    counts = Counter(width for width in widths if width > 1)
    if counts.total() <= (len(widths) - 1) / 2 or not counts:
        return 0.0, 1
    width, count = counts.most_common(1)[0]
    return (counts.total() + count) / len(widths), width
