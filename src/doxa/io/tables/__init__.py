"""The shared reader for tables: networks, polls, series, surveys and uploads."""

from doxa.io.tables.cells import split_line
from doxa.io.tables.content import MAX_BYTES, Content, FileInput, read_content, require_file_size
from doxa.io.tables.layout import is_total_label
from doxa.io.tables.names import find_column, match_rows, match_values, normalize_name, normalize_value
from doxa.io.tables.numbers import (
    BOOLEAN_WORDS,
    FOOTNOTE,
    MISSING,
    TEXT,
    build_cell_error,
    factorize_cells,
    is_row_counter,
    to_numbers,
)
from doxa.io.tables.read import MAX_COLUMNS, parse_table, read_table, require_one_sheet
from doxa.io.tables.roles import Column, build_ambiguity_error, infer_roles, list_columns
from doxa.io.tables.vocabulary import get_term, list_known_headings, split_words

__all__ = [
    "BOOLEAN_WORDS",
    "FOOTNOTE",
    "MAX_BYTES",
    "MAX_COLUMNS",
    "MISSING",
    "TEXT",
    "Column",
    "Content",
    "FileInput",
    "build_ambiguity_error",
    "build_cell_error",
    "factorize_cells",
    "find_column",
    "get_term",
    "infer_roles",
    "is_row_counter",
    "is_total_label",
    "list_columns",
    "list_known_headings",
    "match_rows",
    "match_values",
    "normalize_name",
    "normalize_value",
    "parse_table",
    "read_content",
    "read_table",
    "require_file_size",
    "require_one_sheet",
    "split_line",
    "split_words",
    "to_numbers",
]
