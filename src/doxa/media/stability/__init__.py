"""Whether partisans win, from the network's slowest mode instead of a simulation."""

from doxa.media.stability.analysis import stability
from doxa.media.stability.ensemble import lambda_p, sample_lambda_p
from doxa.media.stability.horizon import Capture, capture, capture_many
from doxa.media.stability.results import StabilityResult
from doxa.media.stability.theory import critical_pull, fixed_points, growth_rate, kl_divergence, mixing_matrix

__all__ = [
    "Capture",
    "StabilityResult",
    "capture",
    "capture_many",
    "critical_pull",
    "fixed_points",
    "growth_rate",
    "kl_divergence",
    "lambda_p",
    "mixing_matrix",
    "sample_lambda_p",
    "stability",
]
