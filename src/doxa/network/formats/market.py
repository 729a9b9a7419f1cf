"""Read Matrix Market."""

import io
import re

from doxa.core.errors import InputError
from doxa.network.convert import convert_matrix
from doxa.network.edges import EdgeList, require_agent_count

_COMMENTS = re.compile(rb"(?:[ \t]*(?:%.*)?\n)*+")
_NUMERIC_BYTES = b"0123456789+-.eE \t\n"


def read_edges(text: str) -> EdgeList:
    from scipy.io import mminfo, mmread

    is_clean = text.startswith("%%M") and text.endswith("\n")
    data = (text if is_clean else f"%%{text.strip().lstrip('%')}\n").encode()
    body_start = comments.end() if (comments := _COMMENTS.match(data)) else 0
    # SciPy stops at the first character that it does not expect, and keeps the digits before it.
    if unexpected := data[body_start:].translate(None, _NUMERIC_BYTES):
        if unexpected := unexpected.translate(None, b"dD"):
            raise InputError(
                f"Its entries hold {unexpected[:1].decode('latin-1')!r}, which is not part of a number."
            )
        data = data[:body_start] + data[body_start:].translate(
            bytes.maketrans(b"dD", b"ee")
        )  # Fortran's 1.5D+02
    row_count, column_count, entry_count, _, _, symmetry = mminfo(io.BytesIO(data))
    require_agent_count(max(row_count, column_count))
    if entry_count > len(data):
        raise InputError(f"It declares {entry_count:,} entries, more than it can hold.")
    edges = convert_matrix(mmread(io.BytesIO(data), spmatrix=False))
    edges.directed = False if symmetry == "symmetric" else None
    return edges
