"""Exposure and defence: where partisans would do most harm, and the least that undoes it."""

from doxa.media.placement.attack import exposure, worst_placement
from doxa.media.placement.defence import smallest_defence
from doxa.media.placement.results import Defence, Exposure, Placement, Takeover
from doxa.media.placement.shape import WorstBelief, worst_belief
from doxa.media.placement.takeover import smallest_takeover

__all__ = [
    "Defence",
    "Exposure",
    "Placement",
    "Takeover",
    "WorstBelief",
    "exposure",
    "smallest_defence",
    "smallest_takeover",
    "worst_belief",
    "worst_placement",
]
