import io
import warnings
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import ConnectionStyle
from matplotlib.path import Path

import lcd
from benchmarks.models.dags import random_dag
from lcd.display import draw_graph, draw_tensor, explore
from lcd.display.results import pictures
from lcd.experiments.latent_models import latent_model
from lcd.experiments.networks import asia, coma
from lcd.graphs import Graph

LONG = [f"How often do you worry about item {i}?" for i in range(60)]


@pytest.mark.parametrize(
    "clusters",
    [
        None,
        {f"L{i}": LONG[4 * i : 4 * i + 4] for i in range(15)},
        {"L1": LONG},
        {f"L{i}": [f"X{5 * i + j}" for j in range(5)] for i in range(6)},
    ],
)
def test_no_label_is_covered_cut_off_or_tiny(clusters):
    graph = random_dag(list(clusters or LONG), 0.03, np.random.default_rng(0))
    ax = draw_graph(graph, clusters=clusters)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert min(text.get_fontsize() for text in ax.texts) >= 9
    assert max(ax.figure.get_size_inches()) < 25


def test_names_stay_text_in_a_figure_and_in_a_notebook():
    names = ["$5 or $6", r"$\bad$", '<img src="x">', "âge"]
    graph, svg = Graph(directed_edges=[names[:2], names[2:]]), io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        graph.plot().savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    assert sorted(text.text for text in texts) == sorted(names)
    assert graph._repr_html_().count("<img") == 1


def test_a_tensor_is_sliced_along_its_later_axes():
    tensor = np.arange(24).reshape(2, 2, 3, 2)
    panels = {ax.get_title(): ax for ax in draw_tensor(tensor, "abcd").axes}
    np.testing.assert_array_equal(
        panels["c = 2, d = 1"].images[0].get_array(), tensor[..., 2, 1]
    )


def test_an_explorer_draws_what_its_sliders_choose():
    asked = []

    def draw(size, word):
        asked.append((size, word))
        return plt.figure(figsize=(size, 1))

    explorer = explore(draw, alt="<b>", size=[1, 2, 3], word=["a", '"><b>'])
    size, word, picture = explorer.widget.children
    first = picture.value
    size.index, word.index = 2, 1
    assert asked == [(1, "a"), (3, "a"), (3, '"><b>')]
    assert picture.value != first
    page = explorer.to_html()
    assert (page.count("<img"), page.count("<b>")) == (6, 0)


def boxes_of(ax):
    ax.figure.canvas.draw()
    return [text.get_bbox_patch().get_window_extent() for text in ax.texts]


def test_edge_labels_do_not_collide():
    edges = list(combinations("abcde", 2))
    boxes = boxes_of(draw_graph(Graph([], edges), edge_labels=dict.fromkeys(edges, "0.95")))
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_small_graph_has_its_causes_on_top_and_no_crossing():
    graph = asia().graph
    ax = draw_graph(graph)
    at = {text.get_text(): text.get_position() for text in ax.texts}
    assert all(at[cause][1] > at[effect][1] for cause, effect in graph.directed_edges)
    for first, second in combinations(graph.directed_edges, 2):
        lines = [Path([at[a], at[b]]) for a, b in (first, second)]
        assert set(first) & set(second) or not lines[0].intersects_path(lines[1], filled=False)


@pytest.mark.parametrize("seed", range(3))
def test_among_stacked_columns_no_cause_is_below_its_effect(seed):
    clusters = {"a": LONG[:2], "b": LONG[2:9], "c": LONG[9:12]}
    graph = random_dag([*clusters, "age", "sex", "vote"], 0.6, np.random.default_rng(seed))
    ax = draw_graph(graph, clusters=clusters)
    height = {text.get_text(): text.get_position()[1] for text in ax.texts}
    assert all(height[cause] >= height[effect] for cause, effect in graph.directed_edges)


def test_a_long_chain_is_folded():
    ax = draw_graph(Graph([], [(f"X{i}", f"X{i + 1}") for i in range(99)]))
    assert max(ax.figure.get_size_inches()) < 14
    assert not any(a.overlaps(b) for a, b in combinations(boxes_of(ax), 2))


def test_a_long_question_leaves_room_for_the_heat_map():
    small, large = (coma().sample(n).rename(columns={"coma": LONG[0] * 5}) for n in (100, 900))
    drawn = lcd.transfer_ges(small, [large]).plot()
    assert max(len(x.get_text()) for x in drawn.axes[1].get_yticklabels()) < 30


def test_names_in_another_script_give_one_warning_at_most():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Graph.parse("喫煙 -> 肺がん -> \U00013000").plot().savefig(io.BytesIO())
    assert len(caught) <= 1 and not any("Glyph" in str(note.message) for note in caught)


def test_an_arrow_runs_from_one_box_to_the_other_and_enters_neither():
    at = {"a": (0, 0), "a wide name": (1, 0), "c": (2, 0), "d": (1, 1)}  # a to c must bend
    edges = [("a", "c"), ("d", "a wide name"), ("d", "c")]
    ax = draw_graph(Graph(at, edges), positions=at, latents=["d"])
    ax.figure.canvas.draw()
    assert sum(arrow.get_connectionstyle().rad != 0 for arrow in ax.patches) == 1
    centres = {text.get_bbox_patch(): text.get_position() for text in ax.texts}
    for arrow in ax.patches:
        a, b = ax.transData.transform([centres[arrow.patchA], centres[arrow.patchB]])
        ends = {"patchA": arrow.patchA, "patchB": arrow.patchB, "shrinkA": 2, "shrinkB": 2}
        ours = arrow.get_connectionstyle()
        theirs = ConnectionStyle.Arc3(ours.rad)(a, b, **ends)
        np.testing.assert_allclose(ours(a, b, **ends).vertices, theirs.vertices, atol=2)


def test_a_wide_latent_model_shows_its_graph_and_says_where_the_rest_is():
    def shown(children):
        data = latent_model(Graph.parse("L1 -> L2"), children=children).sample(1000)
        return [drawn for _, drawn in pictures(lcd.discover_latents(data, kind="classes"))]

    assert [drawn.get_suptitle() for drawn in shown(20)] == [""] * 3
    (graph,) = shown(21)
    assert "draw_profiles" in graph.get_suptitle()
