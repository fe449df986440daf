"""A graph in other tools' terms. Names go out quoted, so they stay text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import pandas as pd

from lcd.names import Name

if TYPE_CHECKING:
    import networkx as nx

    from lcd.graphs.graph import Graph


def to_networkx(graph: Graph) -> nx.DiGraph:
    import networkx as nx

    digraph = nx.DiGraph()
    digraph.add_nodes_from(graph.nodes)
    digraph.add_nodes_from(graph.latents, latent=True)
    digraph.add_edges_from(graph.directed_edges, directed=True)
    for a, b in graph.undirected_edges:
        digraph.add_edges_from([(a, b), (b, a)], directed=False)
    return digraph


def to_pgmpy(graph: Graph) -> Any:
    from pgmpy.base import PDAG

    pdag = PDAG(list(graph.directed_edges), list(graph.undirected_edges))
    pdag.add_nodes_from(graph.nodes)
    pdag.latents = set(graph.latents)
    return pdag


def to_edge_table(graph: Graph) -> pd.DataFrame:
    rows = [(a, b, True) for a, b in graph.directed_edges]
    rows += [(a, b, False) for a, b in graph.undirected_edges]
    return pd.DataFrame(rows, columns=["source", "target", "directed"])


def to_adjacency(graph: Graph) -> pd.DataFrame:
    arcs = {*graph.directed_edges, *graph.undirected_edges}
    arcs |= {(b, a) for a, b in graph.undirected_edges}
    cells = [[int((a, b) in arcs) for b in graph.nodes] for a in graph.nodes]
    return pd.DataFrame(cells, index=list(graph.nodes), columns=list(graph.nodes))


def to_dot(graph: Graph, latents: set[Name]) -> str:
    lines = []
    for node in graph.nodes:
        style = "shape=ellipse" if node in latents else "shape=box"
        # Graphviz reads HTML entities even in a plain label, and renames a node such as %a.
        if "&" in str(node) or str(node).startswith("%"):
            style += ", label=" + _quoted(str(node).replace("&", "&amp;"))
        lines.append(f"{_quoted(node)} [{style}];")
    lines += [f"{_quoted(a)} -> {_quoted(b)};" for a, b in graph.directed_edges]
    lines += [f"{_quoted(a)} -> {_quoted(b)} [dir=none];" for a, b in graph.undirected_edges]
    return _block("digraph", lines)


def to_dagitty(graph: Graph, latents: set[Name]) -> str:
    # dagitty's grammar escapes only the quote, and has no way to write a tab, a line break or
    # a final backslash, so those get a space. So do its keywords, which quotes do not protect.
    odd = r"[\x00-\x1f\x7f]|(?<=\\)\Z|(?<=^node)\Z|(?<=^graph)\Z"
    names = {v: re.sub(odd, " ", str(v)) for v in graph.nodes}
    names = {v: '"' + text.replace('"', '\\"') + '"' for v, text in names.items()}
    lines = []
    for v in graph.nodes:
        marks = ["latent"] * (v in latents) + [f'label="{v}"'] * (v in ("node", "graph"))
        lines.append(names[v] + f" [{','.join(marks)}]" * bool(marks))
    lines += [f"{names[a]} -> {names[b]}" for a, b in graph.directed_edges]
    lines += [f"{names[a]} -- {names[b]}" for a, b in graph.undirected_edges]
    return _block("pdag" if graph.undirected_edges else "dag", lines)


def _quoted(name: Name) -> str:
    return '"' + str(name).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _block(kind: str, lines: list[str]) -> str:
    return f"{kind} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
