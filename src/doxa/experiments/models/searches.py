"""`doxa.worst_placement` and `doxa.worst_belief` in a study."""

from functools import partial
from typing import Any, ClassVar, Literal

from pydantic import Field

from doxa.config.context import BuildContext
from doxa.config.media import StabilitySchema
from doxa.config.schema import Call, PositiveCount
from doxa.core.intervals import NON_NEGATIVE, UNIT_INTERVAL, Estimate
from doxa.core.measures import Measures, measure_known
from doxa.core.validation import ensure_list
from doxa.experiments.models.media import SocietyModel
from doxa.media.placement import worst_belief, worst_placement


class SearchModel(StabilitySchema, SocietyModel):
    replicated: ClassVar = False

    effort: float = Field(1.0, ge=1e-6)

    def bind_search(self, function: Any, context: BuildContext, *keys: str) -> Call:
        """Return the call of `function` with the society, the source and the fields in `keys`."""
        call = super().build(context)
        options = self._select_arguments("objective", "effort", *keys) | call.keywords
        return partial(function, call.args[0], source=call.args[1], **options)


class WorstPlacement(SearchModel):
    prerequisites: ClassVar = {}

    count: PositiveCount
    objective: Literal["capture", "turbulence"] = "capture"

    def build(self, context: BuildContext) -> Call:
        bias = ensure_list(self.partisan_bias)[0] if "partisan_bias" in self.model_fields_set else None
        return partial(self.bind_search(worst_placement, context, "count"), bias=bias)

    @staticmethod
    def measure(result: Any) -> Measures:
        name, scores = next(result.table.items())
        return {"captured_share": measure_known(result.captured_share, UNIT_INTERVAL)} | {
            f"{name}_by_{method.lower()}": measure_known(score, NON_NEGATIVE)
            for method, score in scores.items()
        }


class WorstBelief(SearchModel):
    objective: Literal["error", "doubt", "turbulence"] = "error"

    def build(self, context: BuildContext) -> Call:
        return self.bind_search(worst_belief, context)

    @staticmethod
    def measure(result: Any) -> Measures:
        rows = {"worst": "search", "present": "present"}
        return {"worst_mean_bias": measure_known(result.belief @ result.belief.index, UNIT_INTERVAL)} | {
            f"{prefix}_{result.objective}": measure_known(Estimate(*result.table.loc[row]), UNIT_INTERVAL)
            for prefix, row in rows.items()
        }
