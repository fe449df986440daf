"""One picture of two graphs."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lcd.display.graphs import draw_graph
from lcd.display.results import figure
from lcd.display.style import COLOURS
from lcd.graphs import Graph, GraphComparison

STYLES = {
    "agreed": (COLOURS.black, "as expected"),
    "undecided": (COLOURS.sky, "an arrow in only one"),
    "reversed": (COLOURS.purple, "reversed"),
    "extra": (COLOURS.orange, "not expected"),
    "missing": (COLOURS.grey, "expected, not found"),
}


@figure.register
def draw_comparison(result: GraphComparison) -> Figure:
    """The graph found, coloured by verdict, with the missing edges dashed."""
    found, lost = result.found, set(result.missing)
    both = Graph(
        found.nodes,
        [*found.directed_edges, *lost.intersection(result.expected.directed_edges)],
        [*found.undirected_edges, *lost.intersection(result.expected.undirected_edges)],
        latents=found.latents,
    )
    colours = {edge: STYLES[key][0] for key in STYLES for edge in getattr(result, key)}
    drawn = draw_graph(both, edge_colours=colours, unsure=lost).figure
    assert isinstance(drawn, Figure)
    keys = [
        Line2D(
            [], [], color=colour, ls="--" if key == "missing" else "-", label=f"{words}: {n}"
        )
        for key, (colour, words) in STYLES.items()
        if (n := result.counts[key])
    ]
    width, height = drawn.get_size_inches()
    drawn.set_size_inches(max(width, 4.2), height + 0.1 + 0.22 * -(-len(keys) // 2))
    if keys:
        drawn.legend(
            handles=keys, loc="outside lower center", ncols=2, fontsize=9, frameon=False
        )
    return drawn
