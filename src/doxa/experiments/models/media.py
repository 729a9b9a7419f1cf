"""`doxa.simulate` and `doxa.stability` in a study."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, Any, ClassVar

from doxa.config.context import BuildContext
from doxa.config.media import SimulateSchema, StabilitySchema
from doxa.config.schema import Call, restrict_to
from doxa.core import defaults
from doxa.core.intervals import NON_NEGATIVE, UNBOUNDED
from doxa.core.measures import Measures, measure_known, measure_mean
from doxa.experiments.models.base import CostEstimate, Model, count_row_reads
from doxa.media.metrics import measure_run
from doxa.media.simulation import run_batch

_OWN_KEYWORDS = ("seed", "changes")
_OBSERVABLES = (
    "consensus",
    "learning",
    "dwell",
    "agent_dwell",
    "confidence",
    "recovery",
    "polarisation",
    "intermittency",
)
Observable = Annotated[str, restrict_to("observable for a study", _OBSERVABLES)]


class SocietyModel(Model):
    streams: ClassVar = ("network", "partisans")
    prerequisites: ClassVar = {
        "partisan_bias partisan_width partisans_by": "partisans partisan_share partisan partisans_where"
    }


class Simulate(SimulateSchema, SocietyModel):
    shares_launches: ClassVar = True
    devices: ClassVar = ("cpu", "cuda")

    record: Observable | list[Observable] | None = None  # only those that give a measure
    groups: str | None = None

    def prepare(self, context: BuildContext) -> Call:
        return partial(super().prepare(context), groups=self.groups)

    @classmethod
    def get_default(cls, name: str, keys: Collection[str]) -> Any:
        is_coin = "tosses" not in keys and "outlet" not in keys
        return defaults.TRUTH if name == "truth" and is_coin else super().get_default(name, keys)

    def estimate_cost(self, call: Call) -> CostEstimate:
        network, bins = call.args[0].network, len(call.args[0].grid)
        nanoseconds = count_row_reads(network) * bins * call.keywords["steps"] / 16
        return CostEstimate(4 * len(network) * bins, nanoseconds, 16 if bins <= 4 else 1)

    @classmethod
    def measure_together(cls, calls: list[Call]) -> list[Measures]:
        """Calls that differ only in society, source, seed and changes share a launch."""
        calls_by_options: dict[tuple, list[Call]] = {}
        for call in calls:
            shared = call.keywords | dict.fromkeys(_OWN_KEYWORDS)
            calls_by_options.setdefault(tuple(shared.items()), []).append(call)
        results: dict[Call, Any] = {}
        for options, group in calls_by_options.items():
            societies, sources = zip(*(call.args for call in group), strict=True)
            keywords: dict[str, Any] = dict(options)
            keywords |= {name: [call.keywords[name] for call in group] for name in _OWN_KEYWORDS}
            results.update(
                zip(group, map(measure_run, run_batch(societies, sources, **keywords)), strict=True)
            )
        return [results[call] for call in calls]


class Stability(StabilitySchema, SocietyModel):
    replicated: ClassVar = False
    redefined_since_format_1: ClassVar = True

    @staticmethod
    def measure(result: Any) -> Measures:
        from doxa.media.stability.results import REGIMES

        measures = {
            name: measure_known(value, UNBOUNDED if name == "growth_rate" else NON_NEGATIVE)
            for name in ("growth_rate", "lambda_p", "critical_learning_rate")
            if (value := getattr(result, name)) is not None
        }
        return measures | {f"regime_{regime}": measure_mean([result.regime == regime]) for regime in REGIMES}
