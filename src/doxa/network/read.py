"""Read network files, whose format is detected from their content."""

import re
from typing import Any

from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import refuse_unused, validate_bool
from doxa.io.tables import Content, FileInput, read_content, read_table
from doxa.network.attributes import join_attributes
from doxa.network.core import Network
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.formats import gml, market, markup, node_link, pajek, table

LAYOUTS = ("list", "matrix", "neighbours")

_PREFIX_LENGTH = 100_000
_TUPLE = r"[(\[][^()\],\n]*+,[^\t;|\n]*+"  # With another separator, it is an agent's label.
# Each format has one of these characters, which is quicker to search for than its pattern.
_SIGNATURES = {
    "Matrix Market": ("%", r"\A\s*%+MatrixMarket"),
    "XML": ("<", r"\A\s*<(\?xml|!(?!doctype html)|(\w+:)?(graphml|gexf))"),
    "JSON": ("{", r'\A\s*\{\s*"'),
    "Pajek": ("*", r"^[ \t]*\*(vertices|network)\b"),
    "GML": ("[", r'(^|["\d] )[ \t]*graph\s{0,80}\[(?!\d)'),
    "a JSON array, DOT or GDF": ("{[>", r"\A\s*(nodedef>|\[\s*[\[{]|(strict )?(di)?graph\b[^\n]*\{)"),
    "UCINET's DL or VNA": ("=*:", r"\A\s*(dl\b[\s,:]*(n[rcm]?\b|format|labels)|\*(node|tie) data)"),
    "DIMACS": ("p", r"\A(c\b.*\n)*+p \w+ \d+ \d+$"),
    "tuples in brackets": ("([", rf"\A\s*+(\[\s*\(|{_TUPLE}\s*\Z)|^[ \t]*{_TUPLE}\n[ \t]*{_TUPLE}$"),
}
_RECORD_READERS = {"XML": markup.read_edges, "GML": gml.read_edges, "JSON": node_link.read_edges}


def read_network(
    file: FileInput,
    *,
    direction: str | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    opponent_value: Any = None,
    time: Any = None,
    relation: Any = None,
    graph: str | int | None = None,
    header: bool | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    attributes: FileInput | None = None,
    attributes_key: str | None = None,
) -> Network:
    """Read an edge list or a matrix, Matrix Market, GML, GraphML, GEXF, Pajek or node-link JSON.

    Parameters
    ----------
    file : path or file object
        The file, which may be gzipped. A table may be text or .xlsx.
    direction, opponent_value, time, relation : optional
        As for `Network`.
    source, target, weight : str or int, optional
        An edge list's columns, by heading or by number from 1. `weight` may also name an edge attribute, or
        be "none" for weight 1.
    graph : str or int, optional
        The name, or the number from 1, of one of several networks in the file.
    header : bool, optional
        Whether a table's first row names its columns, if that cannot be inferred.
    layout : {"list", "matrix", "neighbours"}, optional
        How a table holds its edges, if that cannot be inferred.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The text encoding of `file` and `attributes`. By default it is detected.
    attributes : path or file object, optional
        A table with a row for each agent.
    attributes_key : str, optional
        The column of `attributes` that holds the agents' labels, if that cannot be inferred.

    Returns
    -------
    Network
        Its `notes` say what was assumed and dropped.

    Raises
    ------
    InputError
        If the file is invalid, or has several valid readings. The message gives the option for each.

    Examples
    --------
    >>> import io
    >>> read_network(io.StringIO("follower;followee;rating\\nAnn;Bo;2,5\\nBo;Cy;-1"))
    <Network of 3 agents: 1 ally tie, 1 opponent tie, directed>
    """
    edges = read_edges(
        file, source=source, target=target, weight=weight, opponent_value=opponent_value, graph=graph,
        header=header, layout=layout, sheet=sheet, encoding=encoding,
    )  # fmt: skip
    network = Network(edges, direction=direction, time=time, relation=relation)
    read_node_attributes(network, attributes, attributes_key, encoding)
    return network


def read_edges(
    file: FileInput,
    *,
    graph: str | int | None = None,
    header: bool | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    **columns: Any,
) -> EdgeList:
    """Return the edges in a file, with all their times and relations. `columns` are `ColumnOptions`."""
    if layout is not None and layout not in LAYOUTS:
        raise build_choice_error("layout", layout, LAYOUTS)
    header = None if header is None else validate_bool("header", header)
    content, options = read_content(file, encoding), ColumnOptions(**columns)
    if file_format := detect_graph_format(content, layout):
        unused = {"source": options.source, "target": options.target}
        unused |= {"header": header, "layout": layout, "sheet": sheet}
        if file_format not in _RECORD_READERS:
            unused |= options._asdict() | ({} if file_format == "Pajek" else {"graph": graph})
        refuse_unused(unused, f"a file in {file_format}")
        edges = _read_graph_format(content.name, file_format, str(content.data), options, graph)
        edges.notes += content.notes
        return edges
    refuse_unused({"graph": graph}, "a table")
    return table.read_edges(content, header, layout, sheet, options)


def read_node_attributes(
    network: Network, file: FileInput | None, key: str | None, encoding: str | None
) -> None:
    """Join the table in `file`, if there is one, to `network`."""
    if file is None:
        refuse_unused({"attributes_key": key}, "a network without a table of attributes")
    else:
        join_attributes(network, read_table(file, header=True, encoding=encoding), key)


def detect_graph_format(content: Content, layout: str | None = None) -> str | None:
    """Return the name of the file's format, or None for a table."""
    if not isinstance(content.data, str):
        return None
    if content.name.lower().endswith(".lgl") and layout is None:  # Its agents' lines look like comments.
        return "LGL"
    prefix = content.data[:_PREFIX_LENGTH]
    for file_format, (characters, pattern) in _SIGNATURES.items():
        if any(map(prefix.__contains__, characters)) and re.search(pattern, prefix, re.I | re.M):
            return file_format
    return "TGF" if layout is None and _is_tgf(content.data) else None


def _is_tgf(text: str) -> bool:
    """Return whether a line for each agent is followed by a lone `#`, and then by edges between them."""
    if not (divider := re.search(r"\n#[ \t]*\n\s*(\S+)[ \t]+(\S+)", text) if "#" in text else None):
        return False
    agents = re.findall(r"^[ \t]*(\S+)", text[: divider.start()], re.MULTILINE)
    return len(set(agents)) == len(agents) and set(divider.groups()) <= set(agents)


def _read_graph_format(
    name: str, file_format: str, text: str, options: ColumnOptions, graph: str | int | None
) -> EdgeList:
    try:
        if file_format in _RECORD_READERS:
            return _RECORD_READERS[file_format](text, options, graph)
        if file_format == "Pajek":
            return pajek.read_edges(text, graph)
        if file_format == "Matrix Market":
            return market.read_edges(text)
        raise InputError(
            "That format is not supported. Export it as GraphML, or as a plain list of ties: a,b."
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {name} as {file_format}. {error}", getattr(error, "parameter", None)
        ) from error
