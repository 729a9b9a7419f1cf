from .backtesting.scores import Backtest as Backtest, PartyBacktest as PartyBacktest
from .backtesting.walk_forward import backtest as backtest
from .forecasting import Forecast as Forecast, forecast as forecast
from .inspection import describe_polls as describe_polls
from .model.calibration import Calibration as Calibration
from .model.constants import (
    FundamentalsConstants as FundamentalsConstants,
    OfficeConstants as OfficeConstants,
    PartyConstants as PartyConstants,
    PresidentialConstants as PresidentialConstants,
)
from .parsing.columns import ROLES as ROLES
from .parsing.table import PollTable as PollTable, read_headings as read_headings, read_polls as read_polls
from .races.forecasting import forecast_races as forecast_races
from .races.results import RacesForecast as RacesForecast
from .races.stress import RacesStressTest as RacesStressTest
from .runoff import RunoffForecast as RunoffForecast, forecast_runoff as forecast_runoff
from .seats import SeatsForecast as SeatsForecast, SeatsStressTest as SeatsStressTest
from .synthetic import (
    EXAMPLE_ELECTION_DAY as EXAMPLE_ELECTION_DAY,
    EXAMPLE_PARTY_POLLS as EXAMPLE_PARTY_POLLS,
    EXAMPLE_POLLS as EXAMPLE_POLLS,
    EXAMPLE_STATE_POLLS as EXAMPLE_STATE_POLLS,
)
