"""Open a network from a path or a generator recipe, as commands and study files give it."""

import inspect
import re
from pathlib import Path
from typing import Any

from doxa.core.errors import InputError, build_choice_error
from doxa.core.random import resolve_seed
from doxa.core.validation import refuse_unused
from doxa.io.tables import FileInput
from doxa.network.core import Network
from doxa.network.read import read_network
from doxa.network.snapshots import Snapshots, read_snapshots

GENERATORS = (
    "complete",
    "barabasi-albert",
    "erdos-renyi",
    "small-world",
    "lattice",
    "two-camps",
    "stochastic-block",
    "triad",
)

_RECIPE = re.compile(r"([a-z_-]{2,}):([^/\\]*)", re.IGNORECASE)


def open_network(
    network: FileInput | Network,
    *,
    seed: int | None = None,
    allies: bool = False,
    undirected: bool = False,
    largest_component: bool = False,
    signs: bool = False,
    **read_options: Any,
) -> Network:
    """Read a file, or generate a network from a recipe such as `barabasi-albert:100,5,opponents=0.2`.

    Parameters
    ----------
    network : path, file object, str or Network
        A file, a network, or the name of a generator of `Network` followed by a colon and its arguments.
    seed : int, optional
        The seed for a recipe that has none.
    allies, undirected, largest_component, signs : bool
        The methods of `Network` to apply, in the order `undirected`, `signs`, `allies`, `largest_component`.
    **read_options
        Passed to `read_network`.

    Returns
    -------
    Network

    Examples
    --------
    >>> open_network("triad:G2", allies=True).count_ties()
    (2, 0)
    """
    seed = None if seed is None else resolve_seed(seed)
    if isinstance(network, Network):
        refuse_unused(read_options | {"encoding": None}, "a Network object")
        result = network
    elif recipe := parse_recipe(network):
        read_options.pop("encoding", None)  # It may be meant for a command's other files.
        if read_options.get("direction") == "undirected":
            del read_options["direction"]
        refuse_unused(read_options, "a generated network")
        result = _generate_network(*recipe, seed)
    else:
        result = read_network(network, **read_options)
    transforms = {
        "undirected": undirected,
        "signs": signs,
        "allies": allies,
        "largest_component": largest_component,
    }
    for method, is_requested in transforms.items():
        result = getattr(result, method)() if is_requested else result
    return result


def open_snapshots(
    network: FileInput,
    *,
    allies: bool = False,
    undirected: bool = False,
    largest_component: bool = False,
    signs: bool = False,
    **read_options: Any,
) -> Snapshots:
    """Do what `open_network` does for `read_snapshots`. The largest component is that of all times."""
    snapshots = read_snapshots(network, **read_options)
    for method, is_requested in {"undirected": undirected, "signs": signs, "allies": allies}.items():
        snapshots = snapshots.transform(getattr(Network, method)) if is_requested else snapshots
    if not largest_component:
        return snapshots
    kept = snapshots.combined.largest_component().labels
    return snapshots.transform(lambda each: each.remove_agents(each.labels[~each.labels.isin(kept)]))


def parse_recipe(network: FileInput) -> tuple[str, str] | None:
    """Return a recipe's generator and arguments, or None if `network` is a file."""
    match = _RECIPE.fullmatch(network) if isinstance(network, str) else None
    return (match[1], match[2]) if match and not Path(match[0]).exists() else None


def is_recipe(text: str) -> bool:
    """Return whether the text starts with a generator's name and a colon."""
    name, colon, _ = text.partition(":")
    return bool(colon) and _is_generator(name)


def _is_generator(name: str) -> bool:
    return name.lower().replace("_", "-") in GENERATORS


def _generate_network(name: str, arguments: str, seed: int | None) -> Network:
    if not _is_generator(name):
        raise build_choice_error("kind of network", name, GENERATORS)
    generator = getattr(Network, name.lower().replace("-", "_"))
    signature = inspect.signature(generator)
    parts = [part.rpartition("=") for part in arguments.split(",") if part.strip()]
    positional = [_parse_argument(value) for key, _, value in parts if not key]
    keywords = {key.strip().replace("-", "_"): _parse_argument(value) for key, _, value in parts if key}
    if "seed" in signature.parameters:
        keywords.setdefault("seed", seed)
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        usage = ",".join(
            key.upper() if parameter.default is parameter.empty else f"{key}={parameter.default}"
            for key, parameter in signature.parameters.items()
        )
        raise InputError(
            f"Cannot generate the network {name}:{arguments} ({error}). Write {name}:{usage}"
        ) from None
    return generator(*positional, **keywords)


def _parse_argument(text: str) -> Any:
    for number_type in (int, float):
        try:
            return number_type(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.strip().lower(), text.strip())
