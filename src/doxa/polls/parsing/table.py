"""Read a poll table, wide or long, as one row per question."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.dates import DateLike, read_day
from doxa.io.tables import (
    Column,
    FileInput,
    get_term,
    is_row_counter,
    list_columns,
    list_known_headings,
    normalize_name,
    require_one_sheet,
)
from doxa.polls.parsing import cells, loading, long
from doxa.polls.parsing.answers import (
    SET_ASIDE_KINDS,
    Kind,
    classify_answers,
    classify_name,
    convert_counts,
    count_seats,
    merge_spanned_shares,
)
from doxa.polls.parsing.cells import INVALID_SHARE, RowError
from doxa.polls.parsing.columns import ANSWER_ROLES, DATE_ROLES, ROLES, format_roles, infer_poll_roles
from doxa.polls.parsing.long import MAX_NAMES, Answers
from doxa.polls.parsing.timing import read_timing

MAX_ROWS = 500_000


@dataclass(frozen=True, repr=False)
class PollTable:
    """Every question in a poll table, before any is selected for a forecast.

    Attributes
    ----------
    name : str
        The file's name, for messages.
    columns : dict
        The heading that was read for each role: `date`, `pollster`, `sample_size` and so on.
    questions : pandas.DataFrame
        Dates, pollster, sample size and the like, indexed by line.
    answers : pandas.DataFrame
        Fractions, with a column for each numeric answer; NaN where a question does not report one.
    kinds : dict
        Whether each answer is a candidate, others, undecided voters or something else.
    text : pandas.DataFrame
        Each question's cells as written, which `where` is matched against.
    parties : dict
        The party that each candidate first has in the table.
    nominations : pandas.Series
        The party, by (line, candidate). Candidates in different races may share a name.
    errors : list
        The invalid cells. A forecast raises those that it would use, and counts the others.
    seat_count : int or None
        The size of the chamber, if the table projects seats instead of votes.
    notes : tuple of str
        Sentences on how the file was read.
    """

    name: str
    columns: dict[str, str]
    questions: pd.DataFrame
    answers: pd.DataFrame
    kinds: dict[str, Kind]
    text: pd.DataFrame
    parties: dict[str, str]
    nominations: pd.Series
    errors: list[RowError]
    seat_count: int | None
    notes: tuple[str, ...]

    def list_answers(self, *kinds: Kind) -> list[str]:
        """List the answers of some kinds.

        Parameters
        ----------
        *kinds : Kind
            The kinds to include.

        Returns
        -------
        list of str
        """
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def candidates(self) -> list[str]:
        """The answers that are candidates."""
        return self.list_answers(Kind.CANDIDATE)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The candidates' columns of `answers`."""
        return self.answers[self.candidates]

    @property
    def set_aside(self) -> list[str]:
        """Answers such as `Day` or `MoE`, which have plausible shares but are no part of a poll's 100%."""
        return self.list_answers(*SET_ASIDE_KINDS)

    @property
    def headings(self) -> list[str]:
        """The headings of the columns that describe the questions."""
        return self.text.columns.tolist()

    @property
    def date_cells(self) -> list[pd.Series]:
        """The columns of dates, as written."""
        return [self.text[heading] for role, heading in self.columns.items() if role in DATE_ROLES]

    def __repr__(self) -> str:
        roles = ", ".join(f"{role}={heading!r}" for role, heading in self.columns.items())
        names = ", ".join(self.candidates[:12]) + (", ..." if len(self.candidates) > 12 else "")
        return f"{self.name}: {len(self.questions):,} questions on {names}\nColumns: {roles}"


def read_polls(
    source: FileInput | pd.DataFrame,
    *,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    election_day: DateLike | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> PollTable:
    """Read a poll table from delimited text, .xlsx, HTML or a DataFrame.

    Parameters
    ----------
    source : path, file object or pandas.DataFrame
        A wide table, with a column per candidate, or a long one, with a row per candidate.
    columns : mapping, optional
        The heading for each role that is not inferred, such as ``{"date": "When"}``. None for a heading
        leaves that role out.
    day_first : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date in the table shows it.
    election_day : date-like, optional
        Needed only if the dates have no year.
    sheet : str, optional
        Needed only if several sheets of a workbook, or tables of a page, hold polls.
    encoding : str, optional
        The text encoding. By default it is detected.

    Returns
    -------
    PollTable

    Raises
    ------
    InputError
        If the table has no valid reading, or several. An invalid cell is raised only when it is used.

    Examples
    --------
    >>> import io
    >>> table = read_polls(io.StringIO("Fieldwork,Red,Blue,Lead\\n1-3 May 2030,44%,40%,4"))
    >>> table.columns, table.candidates
    ({'fieldwork': 'Fieldwork'}, ['Red', 'Blue'])
    """
    if not isinstance(columns, Mapping | None):
        raise InputError(f'columns maps roles to headings, as in {{"date": "When"}}, not {columns!r:.80}.')
    row_errors: dict[int, str] = {}
    table = loading.load_text_table(source, list_known_headings("polls"), sheet, encoding, row_errors)
    require_one_sheet(table, "polls")
    if len(table) > MAX_ROWS or table.shape[1] > MAX_NAMES:
        raise InputError(
            f"The table is past the limit of {MAX_ROWS:,} rows and {MAX_NAMES:,} columns. Use a part of it."
        )
    table = loading.transpose_if_dated(table)
    attrs, table.attrs = table.attrs, {}  # pandas would copy them in every operation
    file = attrs.get("file")
    table, roles, answers = _read_answers(
        loading.join_date_parts(loading.unpack_shares(table)), columns or {}, file
    )
    questions = _describe_questions(answers.text, roles)
    is_poll = ~np.isnan(answers.numbers.to_numpy()).all(axis=1) & ~questions["result"].to_numpy()
    is_poll |= (
        questions.index.isin([error.line for error in answers.errors]) & ~questions["result"].to_numpy()
    )
    seat_count = count_seats(answers.numbers[is_poll])
    shares = answers.numbers / seat_count if seat_count else _convert_to_fractions(answers.numbers)
    is_listed = "candidate" in roles and normalize_name(roles["candidate"]) != "variable"  # pandas.melt's
    kinds = classify_answers(
        shares[is_poll], questions["sample_size"].to_numpy()[is_poll], answers.positions, is_listed=is_listed
    )
    if len(kinds) < 2 and Kind.TWO_PARTY not in kinds.values():
        raise InputError(
            "Cannot find two candidates' shares, as percentages or fractions; a lead is not enough. If each "
            f"row is one candidate, use {format_roles('candidate', 'share')}. Counts of people "
            f"need their sample sizes: {format_roles('sample_size')}. "
            f"The headings are: {', '.join(table.columns[:30])}."
        )
    if "candidate" not in roles:
        shares = merge_spanned_shares(shares, kinds)
    election = None if election_day is None else read_day(election_day, "election_day", day_first)
    years = loading.read_years(table, roles)
    timing, date_errors = read_timing(answers.text[is_poll], roles, day_first, election, years, file)
    errors = [*_assign_row_errors(row_errors, questions.index), *date_errors, *answers.errors]
    return PollTable(
        file or "the table",
        roles,
        questions.join(timing),
        shares,
        kinds,
        answers.text,
        answers.nominations.groupby(level=1).first().to_dict(),
        answers.nominations,
        errors,
        seat_count,
        attrs.get("notes", ()),
    )


def read_headings(
    source: FileInput | pd.DataFrame, *, sheet: str | None = None, encoding: str | None = None
) -> list[str]:
    """List a poll table's headings, to choose `columns` from, even if `read_polls` cannot read it yet.

    Parameters
    ----------
    source, sheet, encoding
        As for `read_polls`.

    Returns
    -------
    list of str
    """
    return loading.load_text_table(source, list_known_headings("polls"), sheet, encoding, {}).columns.tolist()


def _read_answers(
    table: pd.DataFrame, overrides: Mapping[str, str | None], file: str | None
) -> tuple[pd.DataFrame, dict[str, str], Answers]:
    """Return the table with its merged cells filled, its roles, and its numbers by question."""
    columns = list_columns(table)
    roles = infer_poll_roles(columns, overrides)
    table = loading.fill_merged_cells(table, roles)
    roles = long.infer_answer_roles(table, columns, roles, overrides)
    if (converted := convert_counts(table, columns, roles)) is not table:
        table, columns = converted, list_columns(converted)
    if "share" in roles:
        return table, roles, long.pivot_answers(table, roles, file)
    return (
        table,
        roles,
        _read_wide_answers(table, [columns[name] for name in columns if name not in roles.values()], file),
    )


def _read_wide_answers(table: pd.DataFrame, columns: list[Column], file: str | None) -> Answers:
    columns = [
        column
        for column in columns
        if classify_name(column.heading) is not Kind.STATISTIC
        and cells.holds_shares(column)
        and not (
            (len(table) > 4 or normalize_name(column.heading) in ("x", "no")) and is_row_counter(column.cells)
        )
    ]
    names = [cells.clean_answer_name(column.heading) for column in columns]
    if len(set(names)) < len(names) or "" in names:
        names = [column.heading for column in columns]
    numbers = np.array([cells.parse_shares(column.cells) for column in columns]).reshape(-1, len(table)).T
    is_invalid = numbers == INVALID_SHARE
    numbers[is_invalid] = np.nan
    if np.median(maxima := np.nan_to_num(numbers).max(axis=1, initial=0)) <= 1 < maxima.max():
        # A spreadsheet holds percentages as fractions, but one with a footnote as text.
        has_sign = [column.cells.str.contains("%", na=False) for column in columns]
        numbers /= np.where(np.transpose(has_sign), 100, 1)
    has_numbers, errors = ~np.isnan(numbers).all(axis=1), []
    for row, index in np.argwhere(is_invalid):
        line, column = table.index[row], columns[index].cells
        # A row without numbers is a caption, which may start with a digit, unless it holds ranges.
        if has_numbers[row] or column[line].upper() == column[line].lower():
            message = cells.format_cell_error(column, line, cells.SHARE_PROBLEM, file)
            errors.append(RowError(line, names[index], message))
    positions = table.columns.get_indexer([column.heading for column in columns]).tolist()
    return Answers(table, pd.DataFrame(numbers, table.index, names), long.NO_NOMINATIONS, errors, positions)


def _convert_to_fractions(numbers: pd.DataFrame) -> pd.DataFrame:
    """Divide by 100 the rows in which a share exceeds 1. Columns such as `Day` or `MoE` are no evidence."""
    is_share = np.array([classify_name(name) is not Kind.METADATA for name in numbers.columns], bool)
    values = np.nan_to_num(numbers.to_numpy())
    maxima = values[:, is_share if is_share.any() else slice(None)].max(axis=1, initial=0)
    is_percent = (maxima > 1) | ((maxima == 0) & (maxima > 1).any())
    return numbers / np.where(is_percent, 100, 1)[:, None]


def _assign_row_errors(row_errors: dict[int, str], lines: pd.Index) -> list[RowError]:
    """Attach each malformed line to the question that starts at it, or else to the one before it."""
    indices = np.maximum(lines.searchsorted(list(row_errors), side="right") - 1, 0)
    return [
        RowError(lines[index], None, message)
        for index, message in zip(indices, row_errors.values(), strict=True)
    ]


def _describe_questions(text: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    blank = pd.Series(np.nan, text.index, object)
    column = {
        role: text[roles[role]] if role in roles else blank for role in ROLES if role not in ANSWER_ROLES
    }
    labels = cells.map_names(column["pollster"], cells.strip_footnotes)
    names_client = get_term("races", "client").matches(roles.get("pollster", ""))
    sizes = cells.map_cells(column["sample_size"], cells.parse_sample_size)
    is_possible = (sizes >= cells.MIN_SAMPLE_SIZE) & (sizes <= cells.MAX_SAMPLE_SIZE)
    is_result = (sizes > cells.MAX_SAMPLE_SIZE) & (sizes < cells.MAX_ELECTORATE)
    type_columns = [text[name] for name in text.columns if get_term("races", "row_type").matches(name)]
    for label_column in [
        *(column[role] for role in ["pollster", "sample_size", "fieldwork", "date"]),
        *type_columns,
    ]:
        is_result |= cells.map_cells(label_column, cells.is_result)
    if "pollster" in roles and (dates := [text[roles[role]] for role in DATE_ROLES if role in roles]):
        # A label in place of both the date and the pollster marks a result or an average.
        is_labelled = [cells.map_cells(date, cells.is_label) | date.isna().to_numpy() for date in dates]
        has_date_cell = np.any([date.notna() for date in dates], axis=0)
        is_result |= (labels == "") & np.all(is_labelled, axis=0) & has_date_cell
    # Where every poll asks the same group, as before a primary, that group is the electorate.
    is_subgroup = cells.map_cells(column["population"], cells.is_subgroup) & (
        column["population"].nunique(False) > 1
    )
    ranks = [cells.map_cells(column[role], cells.rank_population) for role in ["population", "sample_size"]]
    sponsors = cells.map_cells(column["partisan"], str)
    description = {
        "label": labels,
        "pollster": cells.map_names(column["pollster"], cells.strip_client) if names_client else labels,
        "poll": cells.map_cells(column["poll"], str),
        "sample_size": np.where(is_possible, sizes, np.nan),
        "impossible_size": ~is_possible & ~np.isnan(sizes),
        "population_rank": np.minimum(*ranks),
        "sponsor": np.where(
            sponsors == "", cells.map_cells(column["pollster"], cells.parse_sponsor), sponsors
        ),
        "subgroup": is_subgroup | ~cells.map_cells(column["subgroup"], cells.is_whole_sample),
        "result": is_result,
    }
    return pd.DataFrame(description, index=text.index)
