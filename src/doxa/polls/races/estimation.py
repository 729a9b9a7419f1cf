"""From the selected polls of one day's races to the joint distribution of their results."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from doxa.core.progress import Progress
from doxa.polls.model.calibration import Calibration
from doxa.polls.model.fitting import fit_model
from doxa.polls.model.fundamentals import COVARIATES, predict_with_fundamentals
from doxa.polls.model.joint import JointDistribution
from doxa.polls.model.observations import build_observations, count_years
from doxa.polls.model.outcome import OutcomeDistribution, predict_outcome
from doxa.polls.races.sides import US_PARTIES

_MIN_RACES_FOR_ORIENTATION = 4
_MIN_CORRELATION = 0.8


class PooledFit:
    """The races of one day, fitted together to their polls alone."""

    def __init__(
        self,
        polls: pd.DataFrame,
        shares: pd.DataFrame,
        day: pd.Timestamp,
        calibration: Calibration,
        progress: Progress | None = None,
    ) -> None:
        self.polls, self.day, self.calibration = polls, day, calibration
        self.observations, _ = build_observations(polls, shares, calibration.partisan_lean)
        last_dates = polls.groupby("race")["date"].max()
        self.races = last_dates.index.to_numpy()
        self.outcome: OutcomeDistribution = predict_outcome(
            fit_model(self.observations, calibration.shared_error, progress), count_years(last_dates, day)
        )
        self.log_ratios = special.logit(self.outcome.expected_shares[:, 0])
        self.variances = self.outcome.covariances[..., 0, 0] @ self.outcome.weights

    def add_estimates(self, units: pd.DataFrame) -> pd.DataFrame:
        """Return `units`, which the polls' `race` indexes, with the `estimate` and its `variance`."""
        estimates, variances = np.full((2, len(units)), np.nan)
        estimates[self.races], variances[self.races] = self.log_ratios, self.variances
        return units.assign(estimate=estimates, variance=variances)

    def predict_jointly(self, units: pd.DataFrame) -> JointDistribution:
        """Combine the fit with the fundamentals in `units`."""
        years_left = float(count_years(self.polls["date"].max(), self.day))
        swing_variance = self.calibration.presidential.national_rate**2 * years_left
        return predict_with_fundamentals(
            self.add_estimates(units), self.calibration.fundamentals, swing_variance
        )


def find_orientation(
    parties: Sequence[str], polls: pd.DataFrame, shares: pd.DataFrame, units: pd.DataFrame
) -> int:
    """Return 1 if positive fundamentals favour the first side, -1 for the second, and 0 if nothing shows it.

    They favour the Democrat. Between unknown parties, the polls may follow the leans closely enough to tell.
    """
    if parties[0] == US_PARTIES[0] or parties[1] == US_PARTIES[1]:
        return 1
    if parties[0] == US_PARTIES[1] or parties[1] == US_PARTIES[0]:
        return -1
    leads = (shares.iloc[:, 0] - shares.iloc[:, 1]).groupby(polls["race"]).mean()
    pairs = pd.DataFrame({"lead": leads, "lean": units["lean"].to_numpy()[leads.index]}).dropna()
    if len(pairs) < _MIN_RACES_FOR_ORIENTATION or (pairs.nunique() < 2).any():
        return 0
    correlation = pairs["lead"].corr(pairs["lean"])
    return int(np.sign(correlation)) if abs(correlation) >= _MIN_CORRELATION else 0


def orient_units(units: pd.DataFrame, orientation: int) -> pd.DataFrame:
    """Return `units` with fundamentals that are positive where they favour the first side."""
    return units.assign(**{name: -units[name] for name in COVARIATES}) if orientation < 0 else units
