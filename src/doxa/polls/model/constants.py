"""The constants of the whole-election models, which a `Calibration` holds and can replace.

Sizes are in units of the log-ratio of two shares, where 0.04 is one point near 50%, unless stated otherwise.
"""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

from doxa.core.errors import InputError
from doxa.core.validation import validate_float


@dataclass(frozen=True)
class Constants:
    """The base of the groups of constants. It validates them and converts them to plain floats."""

    _SIGNED: ClassVar[tuple[str, ...]] = ()  # The other numbers are standard deviations or factors.

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if is_dataclass(field.type):
                value = coerce_constants(field.name, value, field.type)
            else:
                value = validate_float(field.name, value, -5 if field.name in self._SIGNED else 0.001, 5)
            object.__setattr__(self, field.name, value)


def coerce_constants(name: str, value: object, kind: Any) -> Any:
    """Return `value`, the argument `name`, as an instance of `kind`. A dict must have all its fields."""
    if isinstance(value, dict) and value.keys() == kind.__dataclass_fields__.keys() - {"_SIGNED"}:
        return kind(**value)
    if not isinstance(value, kind):
        keys = ", ".join(field.name for field in fields(kind))
        raise InputError(f"{name} must be a {kind.__name__}, or have exactly these keys: {keys}.")
    return value


@dataclass(frozen=True)
class PartyConstants(Constants):
    """The errors of forecasts with three or more parties, in units of the square root of a share.

    Parameters
    ----------
    error : float
        The standard deviation on election day.
    drift : float
        The further standard deviation that is reached long before it.
    new_party_factor : float
        Multiplies both for a party without a previous result.
    reversion : float
        The fraction of the way back to its previous result that a party moves in 90 days.
    """

    _SIGNED: ClassVar = ("reversion",)

    error: float
    drift: float
    new_party_factor: float
    reversion: float


@dataclass(frozen=True)
class OfficeConstants(Constants):
    """The regression of one office's results on the fundamentals.

    Parameters
    ----------
    lean, incumbent : float
        The coefficients of `presidential_lean` and `incumbent`.
    previous_held, previous_open : float
        The coefficient of `previous_margin`, with an incumbent and without one.
    spread : float
        The standard deviation of the residuals.
    """

    _SIGNED: ClassVar = ("lean", "incumbent", "previous_held", "previous_open")

    lean: float
    incumbent: float
    previous_held: float
    previous_open: float
    spread: float


@dataclass(frozen=True)
class FundamentalsConstants(Constants):
    """The model of the races of one day, each with its own candidates.

    Parameters
    ----------
    president, senate, governor, house : OfficeConstants
        The prior for each office.
    lean_bias : float
        The fraction of a state's lean that its polls miss.
    prior_weight : float
        The fraction of the Bayesian step towards the prior that is taken.
    inflation : float
        Multiplies the posterior standard deviation.
    national_spread, office_spread : float
        The prior standard deviations of the year's swing in all races, and in those for one office.
    national_error, state_error : float
        The standard deviations of the forecast errors that all races share, and those of one state.
    """

    _SIGNED: ClassVar = ("lean_bias", "prior_weight")

    president: OfficeConstants
    senate: OfficeConstants
    governor: OfficeConstants
    house: OfficeConstants
    lean_bias: float
    prior_weight: float
    inflation: float
    national_spread: float
    office_spread: float
    national_error: float
    state_error: float


@dataclass(frozen=True)
class PresidentialConstants(Constants):
    """The joint model of one pair of candidates in every state. All but two are standard deviations.

    Parameters
    ----------
    lean_factor : float
        A state's expected result is this times its lean.
    national_spread, lean_spread, region_spread, state_spread, district_spread : float
        The parts of the prior of the results.
    lean_bias : float
        The fraction of a state's lean that its polls miss.
    national_error, states_error, lean_error, region_error, state_error : float
        The parts of the error that polls share. `states_error` is common to all state polls.
    national_rate, state_rate : float
        The movement of opinion, per root year.
    house_spread, house_race_spread : float
        A pollster's effect in all races, and in one.
    poll_error : float
        The error of a poll beyond sampling.
    """

    _SIGNED: ClassVar = ("lean_factor", "lean_bias")

    lean_factor: float
    national_spread: float
    lean_spread: float
    region_spread: float
    state_spread: float
    district_spread: float
    lean_bias: float
    national_error: float
    states_error: float
    lean_error: float
    region_error: float
    state_error: float
    national_rate: float
    state_rate: float
    house_spread: float
    house_race_spread: float
    poll_error: float


PARLIAMENTS = PartyConstants(error=0.021, drift=0.038, new_party_factor=1.5, reversion=0.18)
"""Fitted to 47 parliamentary elections in nine countries, 1968 to 2016."""

US_FUNDAMENTALS = FundamentalsConstants(
    president=OfficeConstants(1.09, 0.0, 0.0, 0.0, 0.15),
    senate=OfficeConstants(0.60, 0.18, 0.40, 0.16, 0.26),
    governor=OfficeConstants(0.31, 0.22, 0.18, 0.15, 0.32),
    house=OfficeConstants(0.25, 0.09, 0.50, 0.22, 0.26),
    lean_bias=0.073,
    prior_weight=0.51,
    inflation=1.15,
    national_spread=0.3,
    office_spread=0.1,
    national_error=0.05,
    state_error=0.05,
)
"""Fitted to US races of 1998 to 2016."""

US_PRESIDENTIAL = PresidentialConstants(
    lean_factor=1.05,
    national_spread=0.16,
    lean_spread=0.12,
    region_spread=0.06,
    state_spread=0.20,
    district_spread=0.08,
    lean_bias=0.19,
    national_error=0.055,
    states_error=0.025,
    lean_error=0.06,
    region_error=0.025,
    state_error=0.08,
    national_rate=0.21,
    state_rate=0.10,
    house_spread=0.045,
    house_race_spread=0.05,
    poll_error=0.015,
)
"""Fitted to the US presidential elections of 2008, 2012 and 2016."""

LEAN_SPREAD = 0.45
"""The standard deviation of the US states' leans, which widens the prior of a race that has none."""
