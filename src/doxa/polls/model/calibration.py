"""The parameters that are estimated from results, and their file."""

import json
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import optimize, special

from doxa.core.errors import InputError
from doxa.core.validation import validate_float, validate_int
from doxa.io.dates import read_day
from doxa.io.files import PathLike, require_format, write_atomically
from doxa.io.tables import FileInput, read_content
from doxa.polls.model.constants import (
    PARLIAMENTS,
    US_FUNDAMENTALS,
    US_PRESIDENTIAL,
    FundamentalsConstants,
    PartyConstants,
    PresidentialConstants,
    coerce_constants,
)
from doxa.polls.model.fundamentals import UNINFORMED_FUNDAMENTALS
from doxa.polls.model.outcome import TAIL_FACTORS, TAIL_WEIGHTS
from doxa.polls.model.parties import UNINFORMED_PARTIES

FORMAT = "doxa poll calibration"
FORMAT_VERSION = 2

_ERROR_RANGE = (0.001, 0.35)
_ERROR_PRIOR_SPREAD = 0.3  # of the log of the shared error
_LEAN_PRIOR_COUNT = 20  # the weight of the prior lean, in polls
_MAX_FILE_LENGTH = 10_000
_GROUPS = {
    "parties": PartyConstants,
    "fundamentals": FundamentalsConstants,
    "presidential": PresidentialConstants,
}
"""The fields that format 2 added. A file of format 1 gets their defaults."""


@dataclass(frozen=True)
class Calibration:
    """The poll errors that only election results can reveal.

    Sizes are in units of the log-ratio of two shares, where 0.04 is one point near 50%.

    Parameters
    ----------
    shared_error : float
        The standard deviation of the error that all polls of a race have in common, from 0.001 to 0.35.
    partisan_lean : float
        How far a poll overstates its sponsor's side.
    races : int
        The number of results that these were estimated from.
    last_election : date-like, optional
        The day of the last of those results.
    parties : PartyConstants
        For three or more parties. The default was fitted to parliaments of nine countries, 1968 to 2016.
    fundamentals : FundamentalsConstants
        For the races of one day. The default was fitted to US races of 1998 to 2016.
    presidential : PresidentialConstants
        For an electoral college. The default was fitted to the US elections of 2008 to 2016.

    Examples
    --------
    >>> Calibration(0.08, last_election="5 May 2030")
    Calibration(shared_error=0.08, partisan_lean=0.0, races=0, last_election='2030-05-05')
    """

    shared_error: float
    partisan_lean: float = 0.0
    races: int = 0
    last_election: str | None = None
    parties: PartyConstants = field(default=PARLIAMENTS, repr=False)
    fundamentals: FundamentalsConstants = field(default=US_FUNDAMENTALS, repr=False)
    presidential: PresidentialConstants = field(default=US_PRESIDENTIAL, repr=False)

    def __post_init__(self) -> None:
        validated = {
            "shared_error": validate_float("shared_error", self.shared_error, *_ERROR_RANGE),
            "partisan_lean": validate_float("partisan_lean", self.partisan_lean, -1, 1),
            "races": validate_int("races", self.races),
            "last_election": None
            if self.last_election is None
            else str(read_day(self.last_election, "last_election").date()),
            **{name: coerce_constants(name, getattr(self, name), kind) for name, kind in _GROUPS.items()},
        }
        for name, value in validated.items():  # as plain values, which JSON can hold
            object.__setattr__(self, name, value)

    def save(self, path: PathLike) -> None:
        """Write the calibration as JSON.

        Parameters
        ----------
        path : str or os.PathLike
            The file, which is replaced atomically.
        """
        with write_atomically(require_format(path, "JSON")) as temporary_path:
            fields = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
            temporary_path.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, source: FileInput) -> "Calibration":
        """Read a calibration.

        Parameters
        ----------
        source : path or file object
            A file written by `save`.

        Returns
        -------
        Calibration

        Raises
        ------
        InputError
            If the file is not a calibration, or has a newer ``format_version``.
        """
        content = read_content(source)
        format_error = InputError(f"{content.name} is not a calibration. Save one from a backtest.")
        try:
            fields = dict(json.loads(content.data[:_MAX_FILE_LENGTH]))
            file_format, version = fields.pop("format"), fields.pop("format_version")
            is_newer = version > FORMAT_VERSION
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise format_error from error
        if file_format == FORMAT and is_newer:
            raise InputError(f"{content.name} is from a newer doxa. Upgrade doxa to open it.")
        if file_format != FORMAT or fields.keys() != cls.__dataclass_fields__.keys() - (
            _GROUPS if version == 1 else ()
        ):
            raise format_error
        return cls(**fields)

    def includes_elections_from(self, day: pd.Timestamp) -> bool:
        """Test whether the calibration would leak later results into a forecast.

        Parameters
        ----------
        day : pandas.Timestamp
            The day of the forecast.

        Returns
        -------
        bool
            Whether `last_election` is on or after `day`.
        """
        return self.last_election is not None and read_day(self.last_election, "last_election") >= day


US_RACES: Calibration = Calibration(0.115, 0.086, 1375, "2016-12-10")
"""The estimate of `backtest` from the US races of 1998 to 2016 in FiveThirtyEight's pollster ratings."""

UNINFORMED = Calibration(0.1, parties=UNINFORMED_PARTIES, fundamentals=UNINFORMED_FUNDAMENTALS)
"""The prior for backtests of elections that `US_RACES` includes."""


def get_starting_calibration(day: pd.Timestamp) -> Calibration:
    """Return the prior of a backtest's forecast on `day`, which holds no later result."""
    return UNINFORMED if US_RACES.includes_elections_from(day) else US_RACES


def update_calibration(
    prior: Calibration, races: pd.DataFrame, partisan_residuals: np.ndarray
) -> Calibration:
    """Update a calibration with the results of past races.

    Parameters
    ----------
    prior : Calibration
        The estimate without those races.
    races : pandas.DataFrame
        Each race's `election_day`, `residual`, and the `variance` of that residual without a shared error.
    partisan_residuals : numpy.ndarray
        Each partisan poll's error towards its sponsor, relative to the other polls.

    Returns
    -------
    Calibration
    """
    if races.empty:
        return prior
    residuals, variances = races["residual"].to_numpy()[:, None], races["variance"].to_numpy()[:, None]

    def compute_cost(log_error: float) -> float:
        total_variances = variances + np.exp(2 * log_error) * TAIL_FACTORS
        likelihood = special.logsumexp(
            -(residuals**2 / total_variances + np.log(total_variances)) / 2, axis=1, b=TAIL_WEIGHTS
        ).sum()
        return ((log_error - np.log(prior.shared_error)) / _ERROR_PRIOR_SPREAD) ** 2 / 2 - likelihood

    error = np.exp(optimize.minimize_scalar(compute_cost, bounds=np.log(_ERROR_RANGE)).x)
    lean = (partisan_residuals.sum() + _LEAN_PRIOR_COUNT * prior.partisan_lean) / (
        len(partisan_residuals) + _LEAN_PRIOR_COUNT
    )
    last_election = str(races["election_day"].max().date())
    return replace(
        prior,
        shared_error=error,
        partisan_lean=np.clip(lean, -1, 1),
        races=len(races),
        last_election=last_election,
    )
