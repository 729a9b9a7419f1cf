from .campaign import (
    campaign_paths as campaign_paths,
    campaign_winners as campaign_winners,
    wary_bars as wary_bars,
)
from .classic import opinion_paths as opinion_paths
from .colours import assign_colours as assign_colours
from .election import (
    electorate_vote as electorate_vote,
    final_share_density as final_share_density,
    poll_paths as poll_paths,
    release_timing as release_timing,
    win_probability_surface as win_probability_surface,
)
from .fit import (
    fit_paths as fit_paths,
    fit_profile as fit_profile,
    fit_residuals as fit_residuals,
    model_errors as model_errors,
    partisan_evidence as partisan_evidence,
)
from .media import (
    belief_heat_map as belief_heat_map,
    belief_paths as belief_paths,
    dwell_histogram as dwell_histogram,
)
from .network import network_beliefs as network_beliefs, network_communities as network_communities
from .polarisation import polarisation_paths as polarisation_paths
from .polls import (
    backtest_calibration as backtest_calibration,
    forecast_history as forecast_history,
    house_effects as house_effects,
    poll_trend as poll_trend,
)
from .races import plot_races as plot_races, plot_tile_map as plot_tile_map, plot_totals as plot_totals
from .seats import plot_coalitions as plot_coalitions, plot_runoff as plot_runoff, plot_seats as plot_seats
from .stability import (
    capture_curve as capture_curve,
    lambda_p_histogram as lambda_p_histogram,
    outcome_bars as outcome_bars,
    phase_diagram as phase_diagram,
    placement_bars as placement_bars,
)
from .studies import (
    study_heat_map as study_heat_map,
    study_measure as study_measure,
    study_overview as study_overview,
)
