"""Parameter studies: any model over a grid or a random sample of its parameters, resumable after a crash."""

from doxa.experiments.cost import StudyCost, estimate_cost
from doxa.experiments.replaying import replay
from doxa.experiments.results import PointsFailed, StudyResult
from doxa.experiments.runner import run_study, sweep

__all__ = ["PointsFailed", "StudyCost", "StudyResult", "estimate_cost", "replay", "run_study", "sweep"]
