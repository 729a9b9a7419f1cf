"""The validated arguments of a forecast of one race."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.io.dates import DateLike, read_day
from doxa.io.tables import FileInput
from doxa.polls.arguments import (
    resolve_calibration,
    resolve_mapping,
    resolve_names,
    resolve_period,
    resolve_table,
)
from doxa.polls.model.calibration import Calibration
from doxa.polls.parsing.table import PollTable
from doxa.polls.previous import Previous, read_previous
from doxa.polls.selection.races import Where


@dataclass(frozen=True)
class ForecastRequest:
    """The validated arguments of `forecast`."""

    table: PollTable
    election_day: pd.Timestamp
    since: pd.Timestamp
    as_of: pd.Timestamp
    candidates: Sequence[str] | None
    where: Where
    previous: pd.Series | None
    calibration: Calibration
    subset: np.ndarray | None = None
    """A mask of the questions about one round or pairing."""


def build_request(
    polls: PollTable | FileInput | pd.DataFrame,
    election_day: DateLike,
    as_of: DateLike | None,
    since: DateLike | None,
    candidates: Sequence[str] | None,
    where: Where | None,
    previous: Previous | None,
    calibration: Calibration | FileInput,
    reading: dict[str, Any],
) -> ForecastRequest:
    """Validate the arguments of `forecast`, and read its files. `reading` has the options of `read_polls`."""
    day = read_day(election_day, "election_day", reading["day_first"])
    first, last = resolve_period(day, since, as_of, reading["day_first"])
    table, conditions = resolve_table(polls, day, **reading), resolve_mapping("where", where)
    results = None if previous is None else read_previous(previous, conditions, reading["encoding"])
    return ForecastRequest(
        table,
        day,
        first,
        last,
        resolve_names(candidates),
        conditions,
        results,
        resolve_calibration(calibration),
    )
