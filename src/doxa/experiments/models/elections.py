"""Races and electorates in a study."""

from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

from doxa.config.context import BuildContext
from doxa.config.election import REST, AssessSchema, ElectorateSchema, SimulateRaceSchema, get_share_total
from doxa.config.schema import Call
from doxa.core.errors import InputError
from doxa.core.intervals import NON_NEGATIVE, UNIT_INTERVAL
from doxa.core.measures import Measures, measure_known
from doxa.experiments.models.base import CostEstimate, Model


class RaceModel(Model):
    @classmethod
    def validate_together(cls, models: Iterable[Any]) -> None:
        with_rest = [model.shares for model in models if REST in model.shares.values()]
        # Zeros mean the same in either unit.
        if len({get_share_total(shares) for shares in with_rest if {*shares.values()} - {0, REST}}) > 1:
            raise InputError(
                "shares would be read as fractions at some points and as percentages at others. "
                'Use fractions, or add a percent sign, as in shares = { Yes = "{lead}%", No = "rest" }.'
            )


class Assess(AssessSchema, RaceModel):
    replicated: ClassVar = False

    def prepare(self, context: BuildContext) -> Call:
        return partial(super().prepare(context), threads=1)

    @staticmethod
    def measure(result: Any) -> Measures:
        numbers = {
            "flip_probability": result.flips and result.flips.probability,
            "least_strength": result.least_strength,
            "wary_flip_probability": result.wary_flips and result.wary_flips.probability,
            "wary_share_needed": result.wary_share and result.wary_share.share,
        }
        measures = {
            name: measure_known(value, NON_NEGATIVE if name == "least_strength" else UNIT_INTERVAL)
            for name, value in numbers.items()
            if value is not None
        }
        return measures | measure_by_candidate(result.table.drop(columns="share"))


class SimulateRace(SimulateRaceSchema, RaceModel):
    def estimate_cost(self, call: Call) -> CostEstimate:
        cells = 8 * self.steps * len(self.shares)
        return CostEstimate(cells, 200 * cells)


class Electorate(ElectorateSchema, Model):
    streams: ClassVar = ("voters",)

    def estimate_cost(self, call: Call) -> CostEstimate:
        return CostEstimate(1000, 5000 * self.steps)


def measure_by_candidate(table: Any) -> Measures:
    """Return a measure for each cell of a table of shares and probabilities with a row for each candidate."""
    return {
        f"{column}_{name}": measure_known(value, UNIT_INTERVAL)
        for column, cells in table.to_dict().items()
        for name, value in cells.items()
    }
