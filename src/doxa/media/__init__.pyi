from . import placement as placement, stability as stability
from .continuation import resume as resume
from .group_outlets import Outlets as Outlets
from .outlets import Coin as Coin, Tosses as Tosses
from .parameters import network_of as network_of, society_of as society_of
from .partisans import choose_partisans as choose_partisans
from .rewiring import Homophily as Homophily, ReplicaState as ReplicaState, Rewiring as Rewiring
from .series import read_tosses as read_tosses
from .signals import (
    CategoricalSignal as CategoricalSignal,
    GaussianSignal as GaussianSignal,
    Signal as Signal,
)
from .simulation import simulate as simulate, simulate_many as simulate_many
from .society import Society as Society
from .sources import Source as Source
