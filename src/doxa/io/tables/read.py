"""Read a file into a DataFrame of text cells."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doxa.core.errors import InputError, build_choice_error
from doxa.io.tables.cells import SAMPLE_ROWS, Cells, split_line, split_text
from doxa.io.tables.content import Content, FileInput, read_content
from doxa.io.tables.layout import MAX_TITLE_ROWS, Layout, Row, get_extent
from doxa.io.tables.names import normalize_name
from doxa.io.tables.numbers import TEXT, infer_decimal_mark, to_numbers
from doxa.io.tables.roles import build_ambiguity_error
from doxa.io.tables.webpage import is_webpage, split_webpage
from doxa.io.tables.workbook import split_workbook

MAX_COLUMNS = 20_000

_SAMPLE_CELLS = 20_000
_MAX_FOOTER_ROWS = 10


def read_table(
    source: FileInput,
    header: bool | None = None,
    *,
    known_headings: Collection[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    max_columns: int = MAX_COLUMNS,
) -> pd.DataFrame:
    """Read delimited text, gzipped or not, an .xlsx workbook or an HTML page.

    Parameters
    ----------
    source : path or file object
        The file to read.
    header : bool, optional
        Whether a row names the columns. By default one does if it has words above numbers, or
        `known_headings`. Without a header the columns are 0, 1, 2 and so on.
    known_headings : collection of str
        Headings to expect, which help to find the header. A frozenset must already be normalized.
    sheet : str, optional
        The title of a workbook's sheet or a page's table. By default the one with most `known_headings`, and
        then most cells.
    encoding : str, optional
        The text encoding. By default it is detected.
    max_columns : int
        A wider table is refused before it is parsed.

    Returns
    -------
    pandas.DataFrame
        Stripped text, or NaN for a blank (see `to_numbers`), indexed by line. Comments, empty rows, titles
        and footers are left out. ``attrs["notes"]`` has sentences on those, and ``attrs["sheets"]`` has the
        sheet that was read followed by any that look like it (see `require_one_sheet`).
    """
    content = read_content(source, encoding)
    return parse_table(content, header, known_headings=known_headings, sheet=sheet, max_columns=max_columns)


def parse_table(
    content: Content,
    header: bool | None,
    *,
    known_headings: Collection[str] = (),
    sheet: str | None = None,
    max_columns: int = MAX_COLUMNS,
    row_errors: dict[int, str] | None = None,
) -> pd.DataFrame:
    """Do the work of `read_table` on content that was already read.

    Parameters
    ----------
    content : Content
    header, known_headings, sheet, max_columns
        As for `read_table`.
    row_errors : dict, optional
        If given, a row with more cells than the header is truncated and its error message is stored here by
        line, so that the caller can raise it only if the row is used.

    Returns
    -------
    pandas.DataFrame
    """
    name, notes = content.name, list(content.notes)
    if not isinstance(known_headings, frozenset):
        known_headings = frozenset(map(normalize_name, known_headings))
    comments: dict[int, str] = {}
    titles: list[str] = []
    if isinstance(content.data, bytes) or is_webpage(content.data):
        data = content.data
        sheets = split_workbook(name, data) if isinstance(data, bytes) else split_webpage(name, data)
        titles = _choose_sheets(sheets, sheet, known_headings, notes, is_page=isinstance(data, str))
        cells = sheets[titles[0]]
    elif sheet is None:
        cells, comments = split_text(name, content.data, known_headings)
    else:
        raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}. Leave the sheet out.")
    extents = _compute_extents(cells)
    rows = np.flatnonzero(extents)
    if not rows.size:
        raise InputError(f"{name} is empty: it has no rows of data.")
    if extents.max() > max_columns:
        raise InputError(f"{name} has a row of {extents.max():,} cells, past the limit of {max_columns:,}.")
    sample = rows[: np.clip(_SAMPLE_CELLS // extents.max(), 8, SAMPLE_ROWS)]
    layout = Layout(cells.get_rows(sample), known_headings, is_space_separated=cells.separator == " ")
    headings, header_rows = None, range(0)
    if header is not False:
        headings, header_rows = _find_header(
            cells, cells.lines[sample].tolist(), layout, bool(header), comments
        )
    body = _find_body(cells, rows, layout, header_rows, headings, notes)
    if not body.size:
        raise InputError(f"{name} has a header but no rows of data.")
    for line, comment in comments.items():
        if line > cells.lines[body[0]] and len(comment.split(cells.separator)) == layout.width > 1:
            notes.append(f"Skipped line {line} ({comment[:60]!r}) as a comment. To keep it, quote its label.")
            break
    table = _build_frame(name, cells, body, extents[body], headings, row_errors)
    table.attrs = {"file": name, "notes": tuple(notes)} | ({"sheets": tuple(titles)} if titles else {})
    punctuated = list({cell for row in layout.rows for cell in row if "." in cell or "," in cell})
    if punctuated and (mark := infer_decimal_mark(pd.Series(punctuated, dtype=TEXT))):
        table.attrs["decimal"] = mark
    return table


def require_one_sheet(table: pd.DataFrame, subject: str) -> None:
    """Raise InputError if several sheets of the table's file could hold the `subject`.

    Parameters
    ----------
    table : pandas.DataFrame
        A result of `read_table`.
    subject : str
    """
    if len(titles := table.attrs.get("sheets", ())) > 1:
        raise build_ambiguity_error(
            f"{table.attrs['file']} has {subject} in several sheets or tables.",
            [({"sheet": title}, "") for title in titles],
        )


def _choose_sheets(
    sheets: dict[str, Cells],
    requested: str | None,
    known_headings: frozenset[str],
    notes: list[str],
    *,
    is_page: bool,
) -> list[str]:
    """Return the title of the sheet to read, followed by those of the sheets that look like it."""
    if requested is not None:
        matches = [title for title in sheets if normalize_name(title) == normalize_name(requested)]
        if not matches:
            raise build_choice_error("sheet", requested, sheets)
        return [requested] if requested in matches else matches[:1]
    headings = {title: _find_known_headings(cells, known_headings) for title, cells in sheets.items()}
    sizes = {title: int(np.count_nonzero(pc.binary_length(cells.values))) for title, cells in sheets.items()}
    best = max(sheets, key=lambda title: (len(headings[title]), sizes[title]))
    others = [title for title in sheets if title != best and sizes[title]]
    if others:
        notes.append(f"Read the sheet {best!r}, and not {', '.join(map(repr, others[:10]))}.")

    def is_alike(title: str) -> bool:
        if not headings[best]:
            return _compute_extents(sheets[title]).max() == _compute_extents(sheets[best]).max()
        if is_page and len(headings[title]) > 1:  # The tables of one page word their headings differently.
            return True
        return 3 * len(headings[title] & headings[best]) >= 2 * len(headings[best])

    return [best, *filter(is_alike, others)]


def _find_known_headings(cells: Cells, known_headings: frozenset[str]) -> frozenset[str]:
    """Return the largest set in one row above another. A glossary sheet lists headings in a column."""
    head = cells.get_rows(np.flatnonzero(_compute_extents(cells))[:-1][:MAX_TITLE_ROWS])
    matches = (known_headings.intersection(map(normalize_name, row[:SAMPLE_ROWS])) for row in head)
    return max(matches, key=len, default=frozenset())


def _compute_extents(cells: Cells) -> np.ndarray:
    """Return each row's length without the blank cells at its end."""
    is_filled = pc.greater(pc.binary_length(cells.values), 0).to_numpy(False)
    if is_filled.all():
        return np.diff(cells.starts)
    ends = np.r_[0, np.flatnonzero(is_filled) + 1]
    return np.maximum(ends[ends.searchsorted(cells.starts[1:], side="right") - 1] - cells.starts[:-1], 0)


def _find_header(
    cells: Cells, lines: list[int], layout: Layout, required: bool, comments: dict[int, str]
) -> tuple[Row | None, range]:
    """Return the headings, and the indices of the rows that hold them, which a comment has none of."""
    index = layout.find_header(lines)
    if index is None and (comment := comments.get(lines[0] - 1)):
        row = split_line(comment.lstrip("#%/"), cells.separator or ",")
        is_expected = layout.has_known_headings(row) or (required and layout.numeric_columns)
        if get_extent(row) == layout.width and is_expected:
            return row, range(0)
    if index is None and not required:
        return None, range(0)
    index = layout.find_first_full_row(lines) if index is None else index
    headings, row_labels = layout.rows[index], [row[0] for row in layout.rows[index + 1 :]]
    # R's write.table gives the column of row labels no heading at all.
    is_from_r = cells.quoted and cells.separator in (" ", "\t") and len(set(row_labels)) == len(row_labels)
    if len(headings) == layout.width - 1 and (is_from_r or row_labels == headings[: len(row_labels)]):
        return ["", *headings], range(index, index + 1)
    headings, subheading_count = layout.merge_subheadings(index)
    return headings, range(index, index + 1 + subheading_count)


def _find_body(
    cells: Cells, rows: np.ndarray, layout: Layout, header_rows: range, headings: Row | None, notes: list[str]
) -> np.ndarray:
    """Return the indices of the data rows, without titles, header and footers."""
    title_count = header_rows.start if header_rows else layout.count_titles()
    start, end = title_count + len(header_rows), len(rows)
    while end > max(start + 1, len(rows) - _MAX_FOOTER_ROWS) and layout.is_footer(
        row := cells.get_row(rows[end - 1])
    ):
        # A label that also heads a column is an agent of a matrix, unless its row holds the column sums.
        if row[0] and row[0] in (headings or [])[1:] and not _is_sum_row(cells, rows[start:end]):
            break
        end -= 1
    for position, skipped in [("above", rows[:title_count]), ("below", rows[end:])]:
        if skipped.size:
            remainder = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
            text = " ".join(filter(None, cells.get_row(skipped[0])))[:60]
            notes.append(
                f"Skipped line {cells.lines[skipped[0]]} ({text!r}){remainder}, {position} the data."
            )
    return rows[start:end]


def _is_sum_row(cells: Cells, rows: np.ndarray) -> bool:
    """Return whether the last of `rows` is the sum or the mean of the others in its first numeric columns."""
    block = pd.DataFrame([row[1:-1][:10] for row in cells.get_rows(rows)], dtype=TEXT)
    numbers = np.nan_to_num([to_numbers(block[column], "coerce") for column in block]).reshape(-1, len(rows))
    sums = numbers[:, :-1].sum(axis=1)
    return any(np.allclose(numbers[:, -1], sums / divisor, rtol=0.02) for divisor in (1, len(rows) - 1))


def _build_frame(
    name: str,
    cells: Cells,
    body: np.ndarray,
    extents: np.ndarray,
    headings: Row | None,
    row_errors: dict[int, str] | None,
) -> pd.DataFrame:
    if (
        headings is not None and cells.separator is None
    ):  # A cell beside a sheet's table shifts no other cell.
        headings = headings + [""] * (int(extents.max()) - len(headings))
    width = int(extents.max()) if headings is None else len(headings)
    # One very long row must not make every row that wide.
    max_width = width if len(body) * width <= 50 * len(cells.values) + 10**6 else int(np.median(extents))
    for index in (
        np.flatnonzero(extents > max_width) if width == max_width else [np.argmax(extents > max_width)]
    ):
        line = int(cells.lines[body[index]])
        message = (
            f"{name}, line {line}: {extents[index]} cells, where the table has {max_width} columns. "
            "Put quotation marks around cells that hold the separator."
        )
        if row_errors is None or width > max_width:
            raise InputError(message)
        row_errors[line] = message
    starts, null = cells.starts[body], pa.scalar(None, pa.large_string())
    columns = {}
    for number in range(width):
        column = cells.values.take(pa.array(starts + number, mask=extents <= number))
        if pc.any(is_blank := pc.equal(column, "")).as_py():
            column = pc.if_else(is_blank, null, column)
        if column.null_count < len(column) or (headings and headings[number]):
            columns[number] = pd.array(column, dtype=TEXT)
    table = pd.DataFrame(columns, index=pd.Index(cells.lines[body], name="line"), copy=False)
    if headings is None:
        return table.set_axis(range(len(columns)), axis=1)
    headings = [headings[number] for number in columns]
    return _drop_repeated_headers(table, headings).set_axis(clean_headings(headings), axis=1)


def _drop_repeated_headers(table: pd.DataFrame, headings: Row) -> pd.DataFrame:
    """Concatenated files and long printed tables repeat their header."""
    if len(headings) == 1 or not (ends_alike := table.iloc[:, -1] == headings[-1]).any():
        return table
    candidates = table[ends_alike]
    is_repeat = (candidates.to_numpy(na_value="") == np.array(headings, object)).all(axis=1)
    return table.drop(candidates.index[is_repeat])


def clean_headings(headings: Row) -> Row:
    """Return distinct headings, each on one line and without single quotes around it."""
    counts: Counter[str] = Counter()
    cleaned = []
    for number, heading in enumerate(headings, 1):
        heading = " ".join(re.sub(r"^'(.*)'$", r"\1", heading).split()) or f"unnamed {number}"
        counts[heading] += 1
        cleaned.append(heading if counts[heading] == 1 else f"{heading} ({counts[heading]})")
    return cleaned
