"""The classic models in a study."""

from typing import ClassVar

from doxa.config import classic
from doxa.config.schema import Call
from doxa.experiments.models.base import CostEstimate, Model, count_row_reads


class Classic(Model):
    streams: ClassVar = ("network", "zealots")

    def estimate_cost(self, call: Call) -> CostEstimate:
        return CostEstimate(6 * len(call.args[0]), count_row_reads(call.args[0]) * call.keywords["steps"])


class DeGroot(classic.DeGrootSchema, Classic): ...


class Altafini(classic.AltafiniSchema, Classic): ...


class FriedkinJohnsen(classic.FriedkinJohnsenSchema, Classic): ...


class HegselmannKrause(classic.HegselmannKrauseSchema, Classic): ...


class DeffuantWeisbuch(classic.DeffuantWeisbuchSchema, Classic): ...


class Voter(classic.VoterSchema, Classic): ...
