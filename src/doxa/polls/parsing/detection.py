"""Tell a poll table from a table of a network's edges."""

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import Column, Content, infer_roles, list_columns, list_known_headings, parse_table
from doxa.io.tables.webpage import is_webpage
from doxa.network.columns import are_twins, names_both_endpoints
from doxa.polls.parsing.cells import holds_shares, parse_share
from doxa.polls.parsing.columns import DATE_ROLES, holds_dates
from doxa.polls.parsing.loading import holds_packed_shares

_PREFIX_LENGTH = 50_000
_MAX_COLUMNS = 200
_PREDICATES = dict.fromkeys(DATE_ROLES, holds_dates) | dict.fromkeys(
    ["year", "pollster", "sample_size", "candidate"], Column.is_filled
)


def is_poll_table(content: Content, sheet: str | None = None) -> bool:
    """Return whether the start of a table has dates and shares, and no pair of endpoint columns."""
    if isinstance(content.data, str) and len(content.data) > _PREFIX_LENGTH and not is_webpage(content.data):
        prefix = content.data[:_PREFIX_LENGTH].rpartition("\n")[0]
        content = content._replace(data=prefix + '"' * (prefix.count('"') % 2))
    try:
        known_headings = list_known_headings("polls")
        table = parse_table(
            content, None, known_headings=known_headings, sheet=sheet, max_columns=_MAX_COLUMNS, row_errors={}
        )
    except InputError:
        return False
    if isinstance(table.columns, pd.RangeIndex):
        return False
    columns = list_columns(table)
    if any(map(holds_packed_shares, columns.values())):
        return any(map(holds_dates, columns.values()))
    roles = infer_roles(columns, "polls", _PREDICATES)
    date_headings = [roles[role] for role in [*DATE_ROLES, "year"] if role in roles]
    if names_both_endpoints(table.drop(columns=date_headings)):
        return False
    if not date_headings and not any(map(holds_dates, columns.values())):
        return False
    others = [column for heading, column in columns.items() if heading not in roles.values()]
    shares = list(filter(holds_shares, others))
    if roles.keys() & {"pollster", "sample_size", "candidate"}:
        return bool(shares)
    if len(shares) < 2 or any(
        are_twins(first.heading, second.heading) for first in others for second in others
    ):
        return False
    total = sum(np.nanmedian(list(map(parse_share, column.sample))) for column in shares)
    return sum(map(Column.is_text, others)) < 2 or 80 <= total <= 110
