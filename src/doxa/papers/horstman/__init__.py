"""Horstman, Melatos and Farokhi (2025), "Discerning media bias within a network of political allies: an
analytic condition for disruption by partisans"."""

from doxa.papers.horstman.claims import CLAIMS
from doxa.papers.horstman.figures import FIGURES

__all__ = ["CLAIMS", "FIGURES"]
