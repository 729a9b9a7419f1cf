"""`Network` objects in a study. Each is stored among its input files, so the study continues and replays."""

import hashlib
import io
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.errors import InputError
from doxa.io.netcdf import from_json, to_json
from doxa.network import Network, as_network
from doxa.network.convert import build_index

SIGNATURE = b"doxa network 1\n"


def extract_networks(table: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Replace each object under a key `network` of a study by a name, and return the content of each name."""
    contents: dict[str, bytes] = {}
    names_by_id: dict[int, tuple[str, Any]] = {}  # a table of points repeats its networks

    def register(value: Any, name: str | None = None) -> Any:
        if name is None and isinstance(value, str | os.PathLike | int | float | Mapping | list):
            return value
        if name is not None or id(value) not in names_by_id:
            content = encode_network(as_network(value))
            name = name or f"network-{hashlib.sha256(content).hexdigest()[:8]}"
            contents[name], names_by_id[id(value)] = content, (name, value)
        return name or names_by_id[id(value)][0]

    table = dict(table)
    for key in ("fixed", "vary", "sample", "points"):
        if not isinstance(entries := table.get(key), Mapping) or "network" not in entries:
            continue
        entry = entries["network"]
        if key == "fixed":
            entry = register(
                entry, None if isinstance(entry, str | os.PathLike | int | float | list) else "network"
            )
        elif isinstance(entry, Mapping) and not any(map(np.isscalar, entry.values())):
            entry = [register(value, str(name)) for name, value in entry.items()]
        elif isinstance(entry, list | tuple):
            entry = list(map(register, entry))
        table[key] = {**entries, "network": entry}
    return table, contents


def encode_network(network: Network) -> bytes:
    """Return `SIGNATURE`, a line of JSON with the labels and attributes, and the CSR arrays as .npy."""
    attributes = [
        (name, column.astype(object).where(column.notna(), None).tolist())
        for name, column in network.attributes.items()
    ]
    is_implicit = network.complete_sign and network.degree[0] == len(network) - 1
    sign = network.complete_sign if is_implicit and not network.directed else 0
    stream = io.BytesIO()
    stream.write(
        SIGNATURE + to_json([network.labels.tolist(), attributes, network.directed, sign]).encode() + b"\n"
    )
    if not sign:
        matrix = network.adjacency
        for array in matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64):
            np.save(stream, array)
    return stream.getvalue()


def decode_network(content: bytes) -> Network:
    """Invert `encode_network`."""
    stream = io.BytesIO(content.removeprefix(SIGNATURE))
    try:
        labels, attributes, directed, sign = from_json(stream.readline().decode())
        if sign:
            network = Network.complete(len(labels), opponents=float(sign < 0))
            network.labels = build_index(list(labels))
        else:
            matrix = sparse.csr_array(tuple(np.load(stream) for _ in range(3)), shape=(len(labels),) * 2)
            matrix.check_format()
            network = Network(matrix, labels=list(labels), direction="listens" if directed else None)
        columns = {name: list(values) for name, values in attributes}
        network.attributes = pd.DataFrame(columns, network.labels)
    except (ValueError, TypeError, EOFError) as error:
        raise InputError(f"A stored network is damaged: {error}") from None
    return network
