from . import (
    classic as classic,
    election as election,
    experiments as experiments,
    inference as inference,
    joined as joined,
    media as media,
    network as network,
    outcomes as outcomes,
    papers as papers,
    plot as plot,
    polls as polls,
)
from .core.errors import InputError as InputError
from .election import Electorate as Electorate, FakeNews as FakeNews, Race as Race
from .experiments import replay as replay, sweep as sweep
from .inference import (
    compare_models as compare_models,
    find_partisans as find_partisans,
    fit as fit,
    read_panel as read_panel,
)
from .io.netcdf import load as load, save as save
from .joined import campaign as campaign, choose_wary as choose_wary
from .media import (
    CategoricalSignal as CategoricalSignal,
    Coin as Coin,
    GaussianSignal as GaussianSignal,
    Homophily as Homophily,
    Outlets as Outlets,
    Rewiring as Rewiring,
    Signal as Signal,
    Society as Society,
    Source as Source,
    Tosses as Tosses,
    choose_partisans as choose_partisans,
    read_tosses as read_tosses,
    resume as resume,
    simulate as simulate,
    simulate_many as simulate_many,
)
from .media.laminar import intermittency as intermittency
from .media.placement import (
    exposure as exposure,
    smallest_defence as smallest_defence,
    smallest_takeover as smallest_takeover,
    worst_belief as worst_belief,
    worst_placement as worst_placement,
)
from .media.stability import capture as capture, stability as stability
from .network import Network as Network, read_network as read_network, read_snapshots as read_snapshots
from .outcomes import allocate_seats as allocate_seats
from .papers.reproduction import reproduce as reproduce
from .plot.animation import animate as animate
from .polls import (
    backtest as backtest,
    forecast as forecast,
    forecast_races as forecast_races,
    forecast_runoff as forecast_runoff,
    read_polls as read_polls,
)
from .postprocessing.export import export as export, to_table as to_table
from .postprocessing.polarisation import polarisation as polarisation
from .summary import summarise as summarise

__version__: str
