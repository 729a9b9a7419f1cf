"""Validate and normalize a result that the user may have transposed, sorted or sliced."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import xarray as xr

from doxa.core.errors import InputError

CLASSIC_MODELS = (
    "degroot",
    "friedkin_johnsen",
    "altafini",
    "deffuant_weisbuch",
    "hegselmann_krause",
    "voter",
)

# The order in which the models write their dimensions. The ellipsis stands for all others.
_DIMENSION_ORDER = ("category", "replica", "time", "anchor", "step", ..., "candidate", "issue", "theta")
_RANKS: dict[Any, int] = {name: rank for rank, name in enumerate(_DIMENSION_ORDER)}


def get_model(run: Any) -> str | None:
    """Return the name of the model that made `run`, or None if `run` is no result."""
    model = run.attrs.get("model") if isinstance(run, xr.Dataset) else None
    return model if isinstance(model, str) else None


def list_agent_attributes(run: xr.Dataset) -> list[Hashable]:
    """Return the names of the coordinates that hold the user's node attributes."""
    return [name for name in run.coords if run.variables[name].dims == ("agent",) and name != "agent"]


def normalize_result(run: Any, models: Collection[str], expected: str, /, **dimensions: str) -> xr.Dataset:
    """Validate `run`, and return it in the layout that its model wrote, without the user's node attributes.

    Afterwards `name in run` cannot match a node attribute, axes are in a known order, and time increases.

    Parameters
    ----------
    run : object
        What the user passed.
    models : collection of str
        The accepted values of ``run.attrs["model"]``.
    expected : str
        Completes "This needs ..." in error messages.
    **dimensions : str
        For each required variable, its dimensions separated by spaces. One that ends in "?" may be absent.

    Returns
    -------
    xarray.Dataset
    """
    if not isinstance(run, xr.Dataset):
        raise InputError(
            f"This needs {expected}, not a {type(run).__name__}. doxa.load reads one from a file."
        )
    if get_model(run) not in models:
        raise InputError(f'This needs {expected}, but attrs["model"] is {get_model(run)!r}.')
    if attributes := list_agent_attributes(run):
        run = run.drop_vars(attributes)
    for name, specification in dimensions.items():
        _require_variable(run, name, specification.split(), expected)
    if not all(_is_ordered(variable.dims) for variable in run.variables.values()):
        run = run.transpose(*_DIMENSION_ORDER, missing_dims="ignore")
    return run.sortby("time") if "time" in run.dims and np.any(np.diff(run["time"].values) < 0) else run


def require_all_candidates(run: xr.Dataset) -> None:
    """Refuse a result whose `share` lacks candidates, because its winners and totals would be wrong."""
    shares = run.variables["share"]
    first_poll = shares[{name: 0 for name in shares.dims if name != "candidate"}].values
    if abs(first_poll.sum() - 1) > 1e-6:
        raise InputError("Some candidates were removed from this result. Use all of them.")


def _require_variable(run: xr.Dataset, name: str, dimensions: list[str], expected: str) -> None:
    if name not in run.variables:
        raise InputError(f"This needs {expected}, but the variable {name!r} is missing.")
    actual, allowed = run.variables[name].sizes, [dimension.rstrip("?") for dimension in dimensions]
    mandatory = {dimension for dimension in dimensions if not dimension.endswith("?")}
    if not mandatory <= set(actual) <= set(allowed) or 0 in map(actual.get, mandatory):
        raise InputError(
            f"This needs {expected}, in which {name!r} has the dimensions ({', '.join(allowed)}), not "
            f"{dict(actual)}. Selecting with a list keeps a dimension, as in run.sel(replica=[3])."
        )


def _is_ordered(dimensions: tuple[Hashable, ...]) -> bool:
    ranks = [_RANKS.get(name, _RANKS[...]) for name in dimensions]
    return ranks == sorted(ranks)
