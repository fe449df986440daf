"""A graph as lines of text, and back."""

import json
import re
from collections.abc import Iterable

from lcd.names import Name

Pair = tuple[Name, Name]

_MARK = r"-->|<--|---|->|<-|--"
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_TOKEN = re.compile(rf"\s*?(?:([,;\n])|({_MARK})|[ \t]*({_QUOTED})|((?:(?!{_MARK})[^,;\n])+))")
_FOREIGN = re.compile(
    r"^\s*(Graph (Nodes|Edges):|\d+\. \S+ (-->|---|<--) )|<->|\s(o->|<-o|o-o|o--|--o)\s"
    r"|^\s*(p?dag|digraph)\b.*\{",
    re.M,
)


def written(name: Name) -> str:
    """A name as it is printed: in quotes, if it would not be read back without them."""
    text = str(name)
    odd = re.search(rf'{_MARK}|[,;\n\r"]|^\(no |^\s|\s$|^$', text) or _FOREIGN.search(
        f" {text} "
    )
    return json.dumps(text, ensure_ascii=False) if odd else text


def lines_of(arrows: Iterable[Pair], lines: Iterable[Pair], alone: Iterable[Name]) -> str:
    parts = [f"{written(a)} -> {written(b)}" for a, b in arrows]
    parts += [f"{written(a)} -- {written(b)}" for a, b in lines]
    if names := [written(node) for node in alone]:
        parts.append(f"(no edges: {', '.join(names)})")
    return "\n".join(parts) or "(no nodes)"


def parse(text: str) -> tuple[list[Name], list[Pair], list[Pair]]:
    """The nodes, the arrows and the undirected edges."""
    if foreign := _FOREIGN.search(re.sub(_QUOTED, "x", text)):
        raise ValueError(
            f"{foreign.group().strip()!r} belongs to another tool's format, such as Tetrad's. "
            "Write each edge as 'a -> b' or 'a -- b', one to a line or with commas between."
        )
    text = re.sub(r"^\s*\(no (?:edges: (.*)|nodes)\)\s*$", r"\1", text, flags=re.M)
    paths: list[list[str]] = [[]]
    for end, mark, quoted, bare in _TOKEN.findall(text):
        if end:
            paths.append([])
        elif word := mark or quoted or bare.strip():
            paths[-1].append(word)
    nodes, arrows, lines = list[Name](), list[Pair](), list[Pair]()
    for path in filter(None, paths):
        marks = [bool(re.fullmatch(_MARK, word)) for word in path]
        if marks != [False, True] * (len(path) // 2) + [False]:
            raise ValueError(
                f"An edge in {' '.join(path)!r} lacks one of its ends or its mark."
            )
        names = [json.loads(x) if re.fullmatch(_QUOTED, x) else x for x in path[::2]]
        nodes += names
        for a, mark, b in zip(names, path[1::2], names[1:], strict=False):
            (lines if set(mark) == {"-"} else arrows).append((b, a) if "<" in mark else (a, b))
    return nodes, arrows, lines
