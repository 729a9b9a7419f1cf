"""Split an .xlsx workbook into cells, as the text that a CSV file would hold."""

import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from doxa.core.errors import InputError
from doxa.io.tables.cells import Cells
from doxa.io.tables.content import MAX_EXPANSION

MAX_WORKBOOK_BYTES = 300_000_000
MAX_WORKBOOK_CELLS = 10_000_000


def split_workbook(name: str, content: bytes) -> dict[str, Cells]:
    """Return the cells of each visible sheet, by title."""
    import openpyxl

    try:
        uncompressed_size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        size_limit = min(MAX_WORKBOOK_BYTES, max(MAX_WORKBOOK_BYTES // 30, MAX_EXPANSION * len(content)))
        if uncompressed_size > size_limit:
            raise InputError(f"{name} unpacks past its limit of {size_limit / 1e6:,.0f} MB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which are not read.
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: Cells.from_rows(_iterate_rows(name, sheet), None) for sheet in sheets}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{name} is not a valid .xlsx workbook. Unpack it, or save it as CSV.") from error


def _iterate_rows(name: str, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # The size that a sheet declares may be wrong or huge.
    cell_count = 0
    for line, row in enumerate(islice(sheet.iter_rows(values_only=True), 2**20), 1):
        if (cell_count := cell_count + len(row)) > MAX_WORKBOOK_CELLS:
            raise InputError(
                f"{name} has a sheet past the limit of {MAX_WORKBOOK_CELLS:,} cells. Save it as CSV."
            )
        if row:
            yield line, [_format_cell(cell) for cell in row]


def _format_cell(cell: object) -> str:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, float):
        # A point and exactly three decimals could pass for thousands.
        return re.sub(r"\.\d{3}$", r"\g<0>0", repr(cell).removesuffix(".0"))
    return "" if cell is None else unicodedata.normalize("NFC", str(cell))
