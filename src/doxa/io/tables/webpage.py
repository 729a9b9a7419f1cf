"""Split the tables of an HTML page into cells. Each table is titled by the section that holds it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from doxa.core.errors import InputError
from doxa.io.tables.cells import Cells
from doxa.io.tables.layout import qualify_headings

MAX_PAGE_CELLS = 2_000_000

_PAGE_START = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype html|html|head|meta|body|div|table|h[1-6]|p)\b",
    re.I | re.S,
)
_HIDDEN = (
    "//style | //script | //sup[contains(@class, 'reference') or starts-with(normalize-space(), '[')]"
    " | //*[contains(@class, 'sortkey') or contains(@class, 'mw-editsection')]"
    " | //*[self::span or self::div][contains(translate(@style, ' ', ''), 'display:none')]"
)
_YEAR_TITLE = re.compile(r"((?:19|20)\d\d)(?: ?[-\u2013] ?\d{2,4}|(?: \(.*\))?)")

Row = tuple[int, dict[str, str]]
"""A line number, and the row's cells by heading."""


class _Cell(NamedTuple):
    """A td or th element. Every grid position that it spans holds the same object."""

    text: str
    is_heading: bool


def is_webpage(text: str) -> bool:
    """Return whether the text is an HTML page or fragment."""
    return _PAGE_START.match(text, 0, 10_000) is not None


def split_webpage(name: str, text: str) -> dict[str, Cells]:
    """Return the cells of each table, by title. Tables under headings that are years become one table."""
    from lxml import etree, html

    try:
        page = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8", no_network=True))
    except etree.LxmlError as error:
        raise InputError(f"Cannot read {name} as HTML: {error}") from error
    for element in page.xpath(_HIDDEN):
        element.drop_tree()
    for element in page.iter("br", "p", "div", "li"):
        element.text = f" {element.text or ''}"
    tables: dict[str, list[Row]] = {}
    sections: dict[str, str] = {}
    cell_budget = MAX_PAGE_CELLS
    for element in page.iter("h2", "h3", "h4", "h5", "h6", "table"):
        if element.tag != "table":
            sections = {tag: title for tag, title in sections.items() if tag < element.tag}
            sections[element.tag] = _get_text(element)
        elif element.find(".//table") is None:
            grid = list(_expand_spans(name, element, cell_budget))
            cell_budget -= sum(len(row) for _, row in grid)
            _add_table(tables, list(sections.values()), _label_cells(grid))
    if not tables:
        raise InputError(f"{name} is a web page without a table.")
    return {title: Cells.from_rows(_align_rows(name, rows), None) for title, rows in tables.items()}


def _add_table(tables: dict[str, list[Row]], sections: list[str], rows: list[Row]) -> None:
    if not rows:
        return
    title = " / ".join(section for section in sections if not _YEAR_TITLE.fullmatch(section)) or "Table"
    year = next((section for section in sections if _YEAR_TITLE.fullmatch(section)), None)
    if year is not None and year[4:6] in ("", " ("):  # A range of years dates no row.
        rows = [(line, {**cells, "Year": cells.get("Year", year[:4])}) for line, cells in rows]
    earlier = tables.get(title)
    if year and earlier and len(earlier[-1][1].keys() & rows[0][1].keys()) > len(rows[0][1]) / 2:
        earlier += rows
    else:
        tables[f"{title} ({len(tables) + 1})" if earlier else title] = rows


def _get_text(element: Any) -> str:
    return " ".join(element.text_content().split())


def _expand_spans(name: str, table: Any, cell_budget: int) -> Iterator[tuple[int, list[_Cell]]]:
    """Yield each row's line and its cells, repeated over their rowspan and colspan."""
    spanning: dict[int, tuple[_Cell, int]] = {}  # by column: the cell, and the last row that it covers
    for row_index, row in enumerate(table.iter("tr")):
        cells = {column: cell for column, (cell, last_row) in spanning.items() if last_row >= row_index}
        column = 0
        for element in row.iterchildren("td", "th"):
            text = _get_text(element)
            if not text and element.tag == "th":  # a party's logo
                text = next(filter(None, element.xpath(".//a/@title | .//img/@alt")), "")
            cell = _Cell(str(text), element.tag == "th")
            for _ in range(_get_span(element, "colspan")):
                while column in cells:
                    column += 1
                cells[column] = cell
                spanning[column] = cell, row_index + _get_span(element, "rowspan") - 1
            _require_budget(name, cell_budget - len(cells))
        width = max(cells, default=-1) + 1
        _require_budget(name, cell_budget := cell_budget - width)
        yield row.sourceline, [cells.get(column) or _Cell("", False) for column in range(width)]


def _require_budget(name: str, cell_budget: int) -> None:
    if cell_budget < 0:
        raise InputError(f"{name} is past the limit of {MAX_PAGE_CELLS:,} cells. Save its table as CSV.")


def _get_span(element: Any, attribute: str) -> int:
    digits = re.match(r"\d{1,3}", element.get(attribute, ""))
    return max(int(digits[0]), 1) if digits else 1


def _label_cells(grid: list[tuple[int, list[_Cell]]]) -> list[Row]:
    """Key each data cell by its heading. A share that spans several parties goes under `A + B`."""
    grid = [(line, row) for line, row in grid if row]
    is_header = [all(cell.is_heading or not cell.text for cell in row) for _, row in grid]
    header_count = max(is_header.index(False), 1) if False in is_header else 1
    header = [row for _, row in grid[:header_count] if len(row) == 1 or row[0] is not row[-1]]
    if not header:
        return []
    headings = _name_columns(header)
    rows = []
    for (line, row), is_repeat in zip(grid[header_count:], is_header[header_count:], strict=True):
        if is_repeat and any(cell.text in headings for cell in row):
            continue
        spans: dict[int, list[str]] = {}
        for heading, cell in zip(headings, row, strict=False):
            spans.setdefault(id(cell), []).append(heading)
        cells = dict.fromkeys(headings, "")
        for cell in {id(cell): cell for cell in row[: len(headings)]}.values():
            names = list(dict.fromkeys(spans[id(cell)]))
            is_share = re.fullmatch(r"\d\d?([.,]\d+)? ?%?( [\d/\u2013-]+)?", cell.text)
            heading = " + ".join(names) if is_share else names[0]
            cells[heading] = cells.get(heading) or cell.text
        rows.append((line, cells))
    return rows


def _name_columns(header: list[list[_Cell]]) -> list[str]:
    """Name each column by its topmost cell that no other column shares, qualified if that is not distinct."""
    width = max(map(len, header))
    stacks = [
        list(
            {
                id(row[column]): row[column] for row in header if column < len(row) and row[column].text
            }.values()
        )
        for column in range(width)
    ]
    signatures = [tuple(map(id, stack)) for stack in stacks]
    names = []
    for column, stack in enumerate(stacks):
        neighbours = [
            other for other in signatures[max(column - 1, 0) : column + 2] if other != signatures[column]
        ]
        own = [cell for cell in stack if not any(id(cell) in other for other in neighbours)] or stack[-1:]
        names.append(own[0].text if own else f"unnamed {column + 1}")
    names = qualify_headings(names, [stack[0].text if stack else "" for stack in stacks])
    owners: dict[str, tuple[int, ...]] = {}
    for column, name in enumerate(names):
        if owners.setdefault(name, signatures[column]) != signatures[column]:
            names[column] = f"{name} ({column + 1})"
    return names


def _align_rows(name: str, rows: list[Row]) -> Iterator[tuple[int, list[str]]]:
    """Yield the union of the headings and then each row, on increasing line numbers."""
    headings = list(dict.fromkeys(heading for _, cells in rows for heading in cells))
    _require_budget(name, MAX_PAGE_CELLS - len(headings) * len(rows))
    previous_line = max(rows[0][0] - 1, 1)
    yield previous_line, headings
    for line, cells in rows:
        previous_line = max(line, previous_line + 1)
        yield previous_line, [cells.get(heading, "") for heading in headings]
