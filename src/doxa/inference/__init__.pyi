from .comparison import compare_models as compare_models
from .fitting import fit as fit
from .partisans import find_partisans as find_partisans
from .reading import read_panel as read_panel
from .results import (
    ComparisonResult as ComparisonResult,
    FitResult as FitResult,
    PartisanResult as PartisanResult,
)
