"""Locate a table's header and data among titles, notes and totals."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import zip_longest
from statistics import median_low
from string import digits

from doxa.io.tables.names import normalize_name
from doxa.io.tables.numbers import MISSING

Row = list[str]

MAX_TITLE_ROWS = 30

_MAX_SUBHEADING_ROWS = 3
_NUMBER_OR_DATE = re.compile(r"[-+\u2212(]?[.,]?\d[-+\d\s.,:/'%()eETZ]*")
_UNIT = re.compile(r"%|\(.*\)|\[.*\]")
_PANDAS_BLANK = re.compile(r"Unnamed: \d+_level_\d")
_TOTAL = re.compile(r"(grand )?totals?:?|(sum|mean|average):?", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?|generated|exported)\b.*:|\*+ |©", re.IGNORECASE)


class Layout:
    """What a table's first rows show about its data: its width, and which columns are numeric."""

    def __init__(self, rows: list[Row], known_headings: Collection[str], is_space_separated: bool) -> None:
        self.rows, self.known_headings, self.is_space_separated = rows, known_headings, is_space_separated
        data_rows = rows[min(len(rows) // 2, MAX_TITLE_ROWS) :]
        self.width = median_low(get_extent(row) for row in data_rows)
        self.filled_count = median_low(_count_filled(row) for row in data_rows)
        columns = [
            [row[index] for row in data_rows if index < len(row) and _is_value(row[index])]
            for index in range(self.width)
        ]
        self.numeric_columns = [
            index for index, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) > len(cells)
        ]

    def find_header(self, lines: list[int]) -> int | None:
        """Return the index of the row that appears to name the columns."""
        head = self.rows[:MAX_TITLE_ROWS]
        data_start = next((index for index, row in enumerate(head) if self._is_data(row)), len(head))
        candidates = [
            index
            for index, row in enumerate(head[: data_start + 1])
            if self._is_wide_enough(row)
            and (self.has_known_headings(row) or self._heads_numbers(index, data_start))
        ]

        def score_row(index: int) -> tuple[int, bool, int, int]:
            line_count = 1 + "".join(head[index]).count("\n")
            adjoins_next = index + 1 < len(lines) and lines[index + 1] - lines[index] == line_count
            is_continuation = index > 0 and self.width > 2 and _repeats_headings(head[index - 1], head[index])
            return (
                -1 if is_continuation and index - 1 in candidates else self._count_known(head[index]),
                adjoins_next or not self.is_space_separated,
                len(set(head[index]) - {""}),
                index if self.width == 1 else -index,
            )

        return max(candidates, key=score_row, default=None)

    def find_first_full_row(self, lines: list[int]) -> int:
        """Return the header's index in a table that must have a header, where no row looks like one."""
        indices = [
            index
            for index, row in enumerate(self.rows)
            if self._is_wide_enough(row) and _count_filled(row) >= self.filled_count
        ] or [0]
        is_title = self.width == 1 and len(indices) > 1 and lines[indices[1]] > lines[indices[0]] + 1
        return indices[1] if is_title else indices[0]

    def has_known_headings(self, row: Row) -> bool:
        """Return whether the row has headings that the caller expects, which do not recur as values."""
        if self._count_known(row) < min(2, self.width):
            return False
        # "user1, user2" is data if "user3" follows.
        stems = {normalize_name(cell)[:-1] for cell in row if cell[1:] and cell[-1].isdecimal()}
        same_stem = [
            cell
            for other in self.rows
            if stems
            for cell in other
            if normalize_name(cell).rstrip(digits) in stems
        ]
        return not self._recurs(row, row + same_stem)

    def count_titles(self) -> int:
        """Return the number of rows above data that has no header."""
        head = self.rows[:MAX_TITLE_ROWS]
        return next((index for index, row in enumerate(head) if not self._is_title(row)), 0)

    def is_footer(self, row: Row) -> bool:
        """Return whether a row at the end of the table is a total or a note."""
        label = next(cell for cell in row if cell)
        has_only_numbers = _count_filled(row) - sum(map(_is_number, row)) == 1
        is_starred = label.startswith("*") and _count_filled(row) < self.filled_count
        is_sentence = self.filled_count > 1 and _count_filled(row) == 1 and " " in label
        is_note = (
            (is_total_label(label) and has_only_numbers) or _NOTE.match(label) or is_starred or is_sentence
        )
        return bool(is_note) and not self._recurs(row, [label])

    def merge_subheadings(self, header_index: int) -> tuple[Row, int]:
        """Return the headings, and the number of rows below the header that continue it or give units."""
        headings, row_count = self.rows[header_index], 0
        for row in self.rows[header_index + 1 : -1][:_MAX_SUBHEADING_ROWS]:
            if not (
                _repeats_headings(self.rows[header_index], row) or (not row_count and self._is_units(row))
            ):
                break
            headings, row_count = _merge_rows(headings, row), row_count + 1
        return headings, row_count

    def _is_units(self, row: Row) -> bool:
        """Return whether the row has only text, and only in the numeric columns."""
        units = [cell for cell in self._get_numeric_cells(row) if cell and not _is_number(cell)]
        return (
            self.width > 1
            and len(units) == _count_filled(row)
            and (self.width > 2 or "-" in units or all(map(_UNIT.fullmatch, units)))
        )

    def _count_known(self, row: Row) -> int:
        return sum(normalize_name(cell) in self.known_headings for cell in row) if self.known_headings else 0

    def _get_numeric_cells(self, row: Row) -> Row:
        return [row[index] for index in self.numeric_columns if index < len(row)]

    def _count_numbers(self, row: Row) -> int:
        return sum(map(_is_number, self._get_numeric_cells(row)))

    def _has_words_for_numbers(self, row: Row) -> bool:
        return any(map(_is_word, self._get_numeric_cells(row)))

    def _is_data(self, row: Row) -> bool:
        if not self.numeric_columns:
            return self.width > 1 and self._is_full_data_row(row) and self._recurs(row)
        is_mostly_numeric = 2 * self._count_numbers(row) > len(self.numeric_columns)
        is_full = _count_filled(row) >= self.filled_count
        return is_mostly_numeric and is_full and not self._has_words_for_numbers(row)

    def _is_wide_enough(self, row: Row) -> bool:
        min_width = min(2, self.width)
        if self.is_space_separated:  # A title then splits into many cells.
            max_extent = max(map(get_extent, self.rows[-3:]))
            return self.width - 1 <= get_extent(row) <= max_extent and len(row) >= min_width
        return _count_filled(row) >= max(min_width, self.filled_count / 2) or self._has_blank_corner(row)

    def _has_blank_corner(self, row: Row) -> bool:
        """Return whether only the first cell is blank, as above the row labels that pandas and R write."""
        if row[0] or _count_filled(row) != self.width - 1:
            return False
        return all(other[0] for other in self.rows if other is not row and _count_filled(other) > 1)

    def _heads_numbers(self, index: int, data_start: int) -> bool:
        row = self.rows[index]
        # pandas numbers the columns that have no names.
        is_numbered = 0 not in self.numeric_columns and row == [str(column) for column in range(self.width)]
        if self._has_blank_corner(row) or (is_numbered and not self._recurs(row, row[:2])):
            return True
        word_count = sum(map(_is_word, self._get_numeric_cells(row)))
        # Agents that recur below make it an edge with a mistyped weight.
        labels = [cell for column, cell in enumerate(row[: self.width]) if column not in self.numeric_columns]
        is_edge = len(labels) > 1 and self._recurs(row, labels)
        return index < data_start and word_count > self._count_numbers(row) and not is_edge

    def _recurs(self, row: Row, cells: Row | None = None) -> bool:
        values = set(row if cells is None else cells) - {""}
        return any(
            not values.isdisjoint(other) and other != row and self._is_full_data_row(other)
            for other in self.rows
        )

    def _is_full_data_row(self, row: Row) -> bool:
        if self.numeric_columns:
            return self._is_data(row)
        return _count_filled(row) >= self.filled_count and self._count_known(row) < 2

    def _is_title(self, row: Row) -> bool:
        if self._recurs(row):
            return False
        if self.is_space_separated and get_extent(row) != self.width and self._has_words_for_numbers(row):
            return True
        return _count_filled(row) == 1 < self.filled_count


def is_total_label(label: str) -> bool:
    """Return whether the label is `Total`, `Mean` or the like.

    Parameters
    ----------
    label : str

    Returns
    -------
    bool
    """
    return _TOTAL.fullmatch(label) is not None


def get_extent(row: Row) -> int:
    """Return the length of a row without the blank cells at its end."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def merge_heading_rows(rows: list[Row]) -> Row:
    """Merge the rows of a multi-row header into one."""
    headings = ["" if _PANDAS_BLANK.fullmatch(cell) else cell for cell in rows[0]]
    for row in rows[1:]:
        headings = _merge_rows(headings, row)
    return headings


def _merge_rows(headings: Row, subheadings: Row) -> Row:
    """Name a column by its subheading where its heading is blank or spans several columns."""
    pairs = [
        (heading, "" if _UNIT.fullmatch(subheading) or _PANDAS_BLANK.fullmatch(subheading) else subheading)
        for heading, subheading in zip_longest(headings, subheadings, fillvalue="")
    ]
    heading_counts, merged, group, groups = Counter(headings), [], "", []
    for index, (heading, subheading) in enumerate(pairs):
        is_blank = not heading or _PANDAS_BLANK.fullmatch(heading)
        spans_next = index + 1 < len(pairs) and not pairs[index + 1][0] and pairs[index + 1][1]
        group = group if is_blank else heading
        is_replaced = subheading and (is_blank or spans_next or heading_counts[heading] > 1)
        merged.append(subheading if is_replaced else heading)
        groups.append(group if is_replaced else heading)
    return qualify_headings(merged, groups)


def qualify_headings(headings: Row, groups: Row) -> Row:
    """Append the group's name to all headings of a group that repeats a heading of an earlier group."""
    owners: dict[str, str] = {}
    pairs = list(zip(headings, groups, strict=True))
    repeating = {group for heading, group in pairs if owners.setdefault(heading, group) != group}
    return [
        f"{heading} ({group})" if group in repeating and group != heading else heading
        for heading, group in pairs
    ]


def _repeats_headings(header: Row, row: Row) -> bool:
    """Return whether the row repeats headings in place, as a heading that spans rows is exported."""
    repeats = [cell for heading, cell in zip(header, row, strict=False) if cell == heading and _is_word(cell)]
    has_blank_level = any(_PANDAS_BLANK.fullmatch(cell) and not cell.endswith("_0") for cell in row)
    return (len(set(repeats)) > 1 or has_blank_level) and not any(map(_is_number, row[1:]))


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_value(cell: str) -> bool:
    return cell.lower() not in MISSING


def _is_word(cell: str) -> bool:
    return _is_value(cell) and not _is_number(cell)


def _is_number(cell: str) -> bool:
    return _NUMBER_OR_DATE.fullmatch(cell) is not None
