"""Classic models of opinion dynamics, in which an opinion is one number, to compare with the Bayesian model.

Each model takes a `Network`, the initial opinions, its own parameters, and the keywords of `RunOptions`.
"""

from doxa.classic.averaging import altafini, degroot, friedkin_johnsen
from doxa.classic.confidence import deffuant_weisbuch, hegselmann_krause
from doxa.classic.ensemble import RunOptions
from doxa.classic.voter_model import voter

MODELS = {
    model.__name__: model
    for model in (degroot, friedkin_johnsen, altafini, deffuant_weisbuch, hegselmann_krause, voter)
}

__all__ = [
    "MODELS",
    "RunOptions",
    "altafini",
    "deffuant_weisbuch",
    "degroot",
    "friedkin_johnsen",
    "hegselmann_krause",
    "voter",
]
