"""Normalize the arguments that every forecast takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import split_names
from doxa.core.interface import format_parameter
from doxa.core.validation import ensure_list, validate_int
from doxa.io.dates import DateLike, read_day
from doxa.io.tables import FileInput
from doxa.polls.model.calibration import Calibration
from doxa.polls.parsing.table import PollTable, read_polls
from doxa.polls.selection.pipeline import WINDOW

DRAW_COUNT = 40_000
_MAX_DRAW_COUNT = 10_000_000


def resolve_period(
    election_day: pd.Timestamp, since: DateLike | None, as_of: DateLike | None, day_first: bool | None
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the first and the last day on which a poll may have been published."""
    last = election_day if as_of is None else min(read_day(as_of, "as_of", day_first), election_day)
    first = election_day - WINDOW if since is None else read_day(since, "since", day_first)
    if first > last:
        raise InputError(
            f"since ({first.date()}) must not be later than {format_parameter('as_of')} ({last.date()})."
        )
    return first, last


def resolve_table(
    polls: PollTable | FileInput | pd.DataFrame, election_day: pd.Timestamp | None, **options: Any
) -> PollTable:
    """Read `polls` with the `options` of `read_polls`, unless they are already read."""
    if not isinstance(polls, PollTable):
        return read_polls(polls, election_day=election_day, **options)
    if any(options.get(name) for name in ("columns", "sheet")):
        raise InputError("These polls are already read. Give columns= and sheet= to read_polls instead.")
    return polls


def resolve_names(names: Sequence[str] | None) -> list[str] | None:
    """Return `names` as a list. One text is split at its commas."""
    if names is None or isinstance(names, str):
        return split_names(names)
    return [*map(str, ensure_list(names))]


def resolve_mapping(name: str, value: object) -> dict[Any, Any]:
    """Return the argument `name`, which may be None, as a dict."""
    if value is not None and not isinstance(value, Mapping | pd.Series):
        raise InputError(f'{name} maps names to values, as in {{"NAME": "VALUE"}}, not {value!r:.80}.')
    return {} if value is None else dict(value.items())


def resolve_calibration(calibration: Calibration | FileInput) -> Calibration:
    """Load `calibration`, unless it is one already."""
    return calibration if isinstance(calibration, Calibration) else Calibration.load(calibration)


def validate_draw_count(draws: int) -> int:
    """Return the number of simulated elections as an int."""
    return validate_int("draws", draws, 1, _MAX_DRAW_COUNT)
