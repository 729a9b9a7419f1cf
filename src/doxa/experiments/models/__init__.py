"""The models that a study can run. To add one, write a subclass of `Model` and name it here."""

from importlib import import_module

from doxa.config.context import BuildContext
from doxa.config.schema import Call
from doxa.core.errors import build_choice_error
from doxa.experiments.models.base import CostEstimate, Model

__all__ = ["MODELS", "BuildContext", "Call", "CostEstimate", "Model", "get_model_class"]

# A module is imported only when a study needs it.
MODELS = {
    "simulate": "media.Simulate",
    "stability": "media.Stability",
    "worst_placement": "searches.WorstPlacement",
    "worst_belief": "searches.WorstBelief",
    "race": "elections.Assess",
    "simulate_race": "elections.SimulateRace",
    "electorate": "elections.Electorate",
    "campaign": "campaign.Campaign",
    "forecast": "polls.Forecast",
    "degroot": "classic.DeGroot",
    "friedkin_johnsen": "classic.FriedkinJohnsen",
    "altafini": "classic.Altafini",
    "deffuant_weisbuch": "classic.DeffuantWeisbuch",
    "hegselmann_krause": "classic.HegselmannKrause",
    "voter": "classic.Voter",
}


def get_model_class(name: str) -> type[Model]:
    """Import the class of a model.

    Parameters
    ----------
    name : str
        A key of `MODELS`.

    Returns
    -------
    type
        A subclass of `Model`.
    """
    if name not in MODELS:
        raise build_choice_error("model", name, MODELS)
    module, _, adapter = MODELS[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), adapter)
