"""`doxa.campaign` in a study."""

from collections.abc import Collection
from functools import partial
from typing import ClassVar

from doxa.config.campaign import CampaignSchema
from doxa.config.context import BuildContext
from doxa.config.schema import Call
from doxa.experiments.models.base import CostEstimate, count_row_reads
from doxa.experiments.models.elections import RaceModel
from doxa.joined.formatting import NO_NETWORK_EFFECT

_PER_AGENT_KEYS = (
    "category wary informed wary_share partisan partisans partisan_share prior priors group_priors follows "
    "reach"
)


class Campaign(CampaignSchema, RaceModel):
    devices: ClassVar = ("cpu", "cuda")
    streams: ClassVar = ("network", "partisans", "wary")
    prerequisites: ClassVar = {
        "partisan_candidate partisans_by": "partisans partisan_share",
        "wary_by": "wary_share",
        "suspected_frequency": "wary_share category wary",
    }

    def prepare(self, context: BuildContext) -> Call:
        return partial(super().prepare(context), every=self.steps)

    @classmethod
    def list_notes(cls, keys: Collection[str]) -> list[str]:
        return [NO_NETWORK_EFFECT] * {*_PER_AGENT_KEYS.split(), "reach_agents"}.isdisjoint(keys)

    def estimate_cost(self, call: Call) -> CostEstimate:
        values = self.steps * len(self.shares)
        return CostEstimate(8 * values, values * (count_row_reads(call.args[1]) / 8 + 1000), 16)
