"""A graph in the languages of Graphviz and dagitty. Names go out quoted, so they stay text."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from lcd.names import Name

if TYPE_CHECKING:
    from lcd.graphs.graph import Graph

# dagitty's grammar escapes only the quote, and has no way to write a tab, a line break or a
# final backslash, so those get a space. So do its keywords, which quotes do not protect.
_NOT_FOR_DAGITTY = r"[\x00-\x1f\x7f]|(?<=\\)\Z|(?<=^node)\Z|(?<=^graph)\Z"


def to_dot(graph: "Graph", latents: Collection[Name]) -> str:
    lines = []
    for node in graph.nodes:
        style = "shape=ellipse" if node in latents else "shape=box"
        # Graphviz reads HTML entities even in a plain label, and renames a node such as %a.
        if re.search("&|^%", str(node)):
            style += ", label=" + _for_dot(str(node).replace("&", "&amp;"))
        lines.append(f"{_for_dot(node)} [{style}];")
    for a, b in graph.edges:
        style = " [dir=none]" if b in graph.ne[a] else ""
        lines.append(f"{_for_dot(a)} -> {_for_dot(b)}{style};")
    return _block("digraph", lines)


def to_dagitty(graph: "Graph", latents: Collection[Name]) -> str:
    lines = []
    for node in graph.nodes:
        marks = ["latent"] if node in latents else []
        if node in ("node", "graph"):
            marks.append(f'label="{node}"')
        attributes = f" [{','.join(marks)}]" if marks else ""
        lines.append(_for_dagitty(node) + attributes)
    lines += [f"{_for_dagitty(a)} {graph.mark(a, b)} {_for_dagitty(b)}" for a, b in graph.edges]
    return _block("pdag" if graph.undirected_edges else "dag", lines)


def _for_dot(name: Name) -> str:
    text = str(name).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{text}"'


def _for_dagitty(name: Name) -> str:
    text = re.sub(_NOT_FOR_DAGITTY, " ", str(name)).replace('"', '\\"')
    return f'"{text}"'


def _block(kind: str, lines: list[str]) -> str:
    return "\n  ".join([kind + " {", *lines]) + "\n}\n"
