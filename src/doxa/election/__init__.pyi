from .assessment import assess as assess
from .distributions.binary import share_density as share_density, win_probability as win_probability
from .distributions.geometry import (
    fisher_matrix as fisher_matrix,
    geodesic_distance as geodesic_distance,
    rate_distance as rate_distance,
)
from .distributions.sensitivity import (
    functional_derivative as functional_derivative,
    rate_sensitivity as rate_sensitivity,
)
from .electorate.components import Channel as Channel, Group as Group, Issue as Issue
from .electorate.model import Electorate as Electorate
from .electorate.weights import Bloc as Bloc, draw_weights as draw_weights
from .fact_checks import read_fact_checks as read_fact_checks, release_frequency as release_frequency
from .filters.evidence import innovations as innovations
from .filters.release_posterior import (
    infer_fake_news as infer_fake_news,
    release_posterior as release_posterior,
)
from .metrics import get_final_shares as get_final_shares
from .model.news import FakeNews as FakeNews
from .model.schedule import Schedule as Schedule
from .model.voters import Suspicion as Suspicion
from .race import Race as Race
from .simulation.flips import flip_probability as flip_probability
from .simulation.paths import simulate_race as simulate_race
from .strategy.attack import (
    least_fake_news as least_fake_news,
    timing_curve as timing_curve,
    worst_timing as worst_timing,
)
from .strategy.defence import (
    mistaken_beliefs as mistaken_beliefs,
    wary_advantage as wary_advantage,
    wary_share_needed as wary_share_needed,
)
from .strategy.planning import (
    best_adaptive_schedule as best_adaptive_schedule,
    best_schedule as best_schedule,
)
from .survey import survey_weights as survey_weights
from .variants import BridgeRace as BridgeRace, InsiderRace as InsiderRace, JumpRace as JumpRace
