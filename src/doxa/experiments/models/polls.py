"""`doxa.forecast` in a study."""

from typing import Any, ClassVar

from doxa.config.polls import ForecastSchema
from doxa.core.measures import Measures, measure_known
from doxa.experiments.models.base import Model
from doxa.experiments.models.elections import measure_by_candidate


class Forecast(ForecastSchema, Model):
    replicated: ClassVar = False
    redefined_since_format_1: ClassVar = True

    @staticmethod
    def measure(result: Any) -> Measures:
        return measure_by_candidate(result.candidates) | {
            "polls_used": measure_known(result.facts()["polls"])
        }
