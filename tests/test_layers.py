"""Imports run one way. One inside a function counts; one for the type checker does not."""

import ast
import sys
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parent.parent
#: From the bottom up. A part imports only from lower layers.
LAYERS = [
    {"names"},
    {"options", "progress", "version", "writing"},
    {"result", "data"},
    {"record", "graphs"},
    {"papers", "network"},
    {"latent", "scoring"},
    {"experiments", "display"},
    {"storage"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
LAYER_OF = {part: number for number, parts in enumerate(LAYERS) for part in parts}
FOR_THE_PAPERS = {"numpy", "scipy", "tensorly", "lcd.graphs", "lcd.papers"}


def imports_in(node):
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    is_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from imports_in(child)


def import_graph(root):
    """An arrow from each module of the package to each module that it imports."""
    files = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (root / "lcd").rglob("*.py")
    }
    graph = nx.DiGraph()
    for module, path in files.items():
        graph.add_node(module)
        for node in imports_in(ast.parse(path.read_text(encoding="utf-8"))):
            assert not getattr(node, "level", 0), f"{module} has a relative import"
            for alias in node.names:
                imported = alias.name
                if isinstance(node, ast.ImportFrom):
                    inner = f"{node.module}.{alias.name}"
                    imported = inner if inner in files else node.module
                graph.add_edge(module, imported)
    return graph


def part_of(module):
    """The folder or file of lcd that a module is in, or None for another package."""
    package, part, *_ = [*module.split("."), "__init__"]
    return part if package == "lcd" else None


def circles(graph):
    return [sorted(ring) for ring in nx.strongly_connected_components(graph) if len(ring) > 1]


def against_the_layers(graph):
    found = []
    for module, imported in graph.edges:
        ours, theirs = part_of(module), part_of(imported)
        if theirs not in (None, ours) and LAYER_OF[theirs] >= LAYER_OF[ours]:
            found.append((module, imported))
    return found


def foreign_to_the_papers(graph):
    found = []
    for module, imported in graph.edges:
        package = f"lcd.{part_of(imported)}" if part_of(imported) else imported.split(".")[0]
        is_allowed = package in FOR_THE_PAPERS or package in sys.stdlib_module_names
        if part_of(module) == "papers" and not is_allowed:
            found.append((module, imported))
    return found


@pytest.mark.parametrize("faults", [circles, against_the_layers, foreign_to_the_papers])
def test_the_package_keeps_the_rules(faults):
    assert faults(import_graph(ROOT)) == []


@pytest.mark.parametrize(
    ("faults", "file", "text"),
    [
        (circles, "data/b.py", "def late():\n    from lcd.data import a"),
        (against_the_layers, "data/b.py", "import lcd.latent.pipeline"),
        (against_the_layers, "scoring/b.py", "from lcd.latent import discover_latents"),
        (against_the_layers, "latent/b.py", "import lcd"),
        (foreign_to_the_papers, "papers/b.py", "import pandas as pd"),
        (foreign_to_the_papers, "papers/b.py", "from lcd.names import Name"),
    ],
)
def test_each_rule_catches_a_breach(tmp_path, faults, file, text):
    for name, code in {"data/a.py": "import lcd.data.b", file: text}.items():
        path = tmp_path / "lcd" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    assert len(faults(import_graph(tmp_path))) == 1
