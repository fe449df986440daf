"""A graph as lines of text, and back."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from lcd.names import Name

Edge = tuple[Name, Name]

# The marks of edges, as they are typed and as a page or a word processor prints them.
_DASHES = "[-‐‑‒–—−]{1,3}"
_BOTH_WAYS = f"<{_DASHES}>|[↔⟷]"
_RIGHT = f"{_DASHES}>|[→⟶]"
_LEFT = f"<{_DASHES}|[←⟵]"
_MARK = f"{_BOTH_WAYS}|{_RIGHT}|{_LEFT}|---|--"
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
# The end of a path, a mark, a name in quotes, or a bare name.
_TOKEN = re.compile(rf"\s*?(?:([,;\n])|({_MARK})|[ \t]*({_QUOTED})|((?:(?!{_MARK})[^,;\n])+))")

# What would otherwise pass for part of a name.
_FOREIGN = re.compile(
    r"^\s*(Graph (Nodes|Edges):|\d+\. \S+ (-->|---|<--) )|\s(o->|<-o|o-o|o--|--o)\s"  # Tetrad
    r"|^\s*(p?dag|digraph)\b.*\{"  # dagitty and Graphviz
    r"|\\(to|gets|\w*arrow)\b|-&gt;|&lt;-|&[rl]arr;|=>|\s[–—]\s"  # LaTeX, HTML, autocorrection
    r"|(?![←→↔⟵⟶⟷])[←-⇿➔-➾⟰-⟿⤀-⥿⬀-⬑⭠-⮯\U0001f800-\U0001f8ff]",  # Unicode's other arrows
    re.M,
)
# These may be in a name, such as "Q1 - trust". With no edge beside them, one was likely meant.
_LIKE_AN_EDGE = re.compile(r"\s[-−]\s|[<>＜＞~—]|\D–\D")


class Parsed(NamedTuple):
    """What a text says: its nodes, each a -> b, each a -- b, and each a <-> b."""

    nodes: list[Name]
    directed: list[Edge]
    undirected: list[Edge]
    bidirected: list[Edge]


def written(name: Name, *, alone: bool = False) -> str:
    """A name as it is printed: in quotes, if it would not be read back without them."""
    text = str(name)
    if (
        re.search(rf'{_MARK}|[,;\n\r"]|^\(no |^\s|\s$|^$', text)
        or _FOREIGN.search(f" {text} ")
        or (alone and _LIKE_AN_EDGE.search(text))
    ):
        return json.dumps(text, ensure_ascii=False)
    return text


def parse(text: str) -> Parsed:
    """Read paths such as ``a -> b -- c``, with commas, semicolons or line breaks between."""
    foreign = _FOREIGN.search(re.sub(_QUOTED, "x", text))
    if foreign:
        raise _not_our_format(foreign.group().strip())
    text = re.sub(r"^\s*\(no (?:edges: (.*)|nodes)\)\s*$", r"\1", text, flags=re.M)

    found = Parsed([], [], [], [])
    for path in _paths(text):
        is_mark = [bool(re.fullmatch(_MARK, word)) for word in path]
        if is_mark != [False, True] * (len(path) // 2) + [False]:
            raise ValueError(
                f"An edge in {' '.join(path)!r} lacks one of its ends or its mark."
            )
        if len(path) == 1 and _LIKE_AN_EDGE.search(re.sub(_QUOTED, "x", path[0])):
            raise _not_our_format(path[0])
        names = [json.loads(x) if re.fullmatch(_QUOTED, x) else x for x in path[::2]]
        found.nodes.extend(names)
        for a, mark, b in zip(names, path[1::2], names[1:], strict=False):
            if re.fullmatch(_BOTH_WAYS, mark):
                found.bidirected.append((a, b))
            elif re.fullmatch(_RIGHT, mark):
                found.directed.append((a, b))
            elif re.fullmatch(_LEFT, mark):
                found.directed.append((b, a))
            else:
                found.undirected.append((a, b))
    return found


def with_names(text: str, names: Mapping[Name, Name]) -> str:
    """Text for the same nodes and edges, with new names for some nodes."""
    found = parse(text)
    new = {node: written(names.get(node, node), alone=True) for node in found.nodes}
    lines = list(new.values())
    for mark, edges in zip(["->", "--", "<->"], found[1:], strict=True):
        lines += [f"{new[a]} {mark} {new[b]}" for a, b in edges]
    return "\n".join(lines)


def _paths(text: str) -> list[list[str]]:
    """Each path's names and marks, in turn."""
    paths: list[list[str]] = [[]]
    for end, mark, quoted, bare in _TOKEN.findall(text):
        word = mark or quoted or bare.strip()
        if end:
            paths.append([])
        elif word:
            paths[-1].append(word)
    return [path for path in paths if path]


def _not_our_format(part: str) -> ValueError:
    return ValueError(
        f"{part!r} seems to belong to another tool's format. Write each edge as 'a -> b' or "
        "'a -- b', one to a line or with commas between. If it is part of a name, put the name "
        "in double quotes."
    )
