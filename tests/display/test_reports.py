"""A report, read as text: what a co-author can learn from the page alone."""

import base64
import re
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba

import lcd
from lcd.cli import main
from lcd.display import COLOURS
from lcd.display.results.diagrams import draw_model
from lcd.experiments.networks import coma

pytestmark = pytest.mark.filterwarnings("ignore::lcd.DataWarning")

SAVED = Path(__file__).parent.parent / "samples" / "saved-v1"
HOSTILE = "<script>alert('$x$')</script>"  # which the samples have as names and labels too
KINDS = """classes traits questions no-latent borrowed tensor-rank latent_classes groups ges pc
transfer_ges ktl_weges rank_test find_clusters pc_tensor_rank effect stability comparison graph
two-graphs baseline"""
CLUSTERS = {latent: [f"{latent}_{i}" for i in range(4)] for latent in ("L1", "L2", "L3")}


def ratings():
    """L1 raises L2, which lowers L3. Each has four ratings that rise with it."""
    rng = np.random.default_rng(0)
    trait = rng.normal(size=1500)
    columns = {}
    for slope, names in zip((1, 0.5, -0.5), CLUSTERS.values(), strict=True):
        trait = slope * trait + np.sqrt(1 - slope**2) * rng.normal(size=1500)
        for name in names:
            columns[name] = np.digitize(trait + rng.normal(size=1500), [-1.5, -0.5, 0.5, 1.5])
    return pd.DataFrame(columns)


ANSWERS = ratings()


class Page(HTMLParser):
    """A page's tags and addresses, its text by section, and the texts in its figures."""

    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.addresses = []
        self.sections = {"head": ""}
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.sections.values())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]
        if tag == "section":
            self.sections[dict(attributes)["id"]] = ""

    def handle_data(self, data):
        self.sections[list(self.sections)[-1]] += data

    def figure(self, number):
        source = [x for x in self.addresses if x.startswith("data:")][number]
        svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        return [text.text for text in svg.findall(".//{*}text")]


@pytest.fixture
def read(tmp_path):
    def page_of(result, **options):
        result.report(tmp_path / "page.html", **options)
        return Page(tmp_path / "page.html")

    return page_of


@cache
def chain():
    return lcd.discover_latents(ANSWERS, clusters=CLUSTERS, required=[("L1", "L2")])


@pytest.mark.parametrize("name", KINDS.split())
def test_every_report_answers_stands_alone_and_keeps_text_as_text(read, name):
    page = read(lcd.load(SAVED / f"{name}.json"), title=HOSTILE)
    assert "script" not in page.tags and "pre" not in page.tags and HOSTILE in page.text
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert page.sections["answer"].count(".")
    for citation in re.findall(r"\(([^()]+ \d{4})\)", page.sections.get("method", "")):
        assert citation in page.sections["references"]
    assert not {"nan", "None"} & set(page.text.split())


def test_the_answer_has_each_edge_with_its_sign_and_the_diagram_agrees(read):
    page = read(chain())
    positive, negative = (chain().edge_sizes[edge] for edge in [("L1", "L2"), ("L2", "L3")])
    assert positive.lower > 0 > negative.upper
    answer = page.sections["answer"]
    assert f"L1 is assumed to affect L2. Higher L1 goes with higher L2: {positive}" in answer
    assert f"Higher L2 goes with lower L3: {negative}" in answer
    assert {f"{positive.value:.2f}", f"{negative.value:.2f}"} <= set(page.figure(0))
    assert "high third" in page.sections["measurement"]
    assert "Muthén 1984" in page.sections["references"]


def test_an_assumed_edge_is_drawn_apart_from_a_found_one():
    figure = chain().plot()
    names = {text.get_bbox_patch(): text.get_text() for text in figure.axes[0].texts}
    colours = {
        (names[arrow.patchA], names[arrow.patchB]): arrow.get_edgecolor()
        for arrow in figure.axes[0].patches
    }
    assert colours["L1", "L2"] == to_rgba(COLOURS.purple) != colours["L2", "L3"]
    assert "assumed, not found" in [text.get_text() for text in figure.legends[0].texts]


def test_a_poor_fit_is_in_the_summary_the_answer_and_the_doubts(read):
    columns = [x for own in CLUSTERS.values() for x in own]
    model = lcd.discover_latents(ANSWERS, clusters={"a": columns[::2], "b": columns[1::2]})
    page = read(model)
    assert model.fit.poor and "fits poorly" in page.sections["answer"]
    for doubt in model.doubts:
        assert doubt in repr(model) and doubt in page.sections["doubts"]
    assert "raised none" not in page.text and "pure=" not in page.text


def test_a_model_of_version_1_says_that_it_took_its_graph_as_given(read):
    model = lcd.load(SAVED / "traits.json")
    assert "found as given" in repr(model) and "found as given" in read(model).text
    assert "found as given" not in repr(chain())


def test_everything_asked_on_the_command_line_is_in_the_report(tmp_path, capsys):
    ANSWERS.to_csv(tmp_path / "answers.csv", index=False)
    words = ["latent", str(tmp_path / "answers.csv"), "--report", str(tmp_path / "page.html")]
    for latent, columns in CLUSTERS.items():
        words += ["--cluster", latent, *columns]
    words += ["--require", "L1", "L2", "--effect", "L1", "L3"]
    words += ["--compare", "L1 -> L2, L1 -> L3", "--expect", "L1 -> L2, L1 -> L3"]
    assert main(words) == 0
    page = Page(tmp_path / "page.html")
    change = chain().effect("L1", "L3").contrast("high", "low").loc["high"]
    assert "by {:.2f} ({:.2f} to {:.2f})".format(*change) in page.sections["answer"]
    verdict = next(x for x in capsys.readouterr().out.splitlines() if x.startswith("BIC pref"))
    comparison = page.sections["comparison"]
    assert verdict in comparison and "second graph: L1 → L2; L1 → L3" in comparison
    assert "expected, not found: L1 → L3" in comparison


def test_the_report_of_groups_gives_the_difference_and_defines_the_states(read):
    total = ANSWERS[list(CLUSTERS["L1"])].sum(axis=1)
    groups = np.where(
        total + np.random.default_rng(0).normal(0, 9, 1500) > total.mean(), "y", "x"
    )
    result = lcd.compare_groups(ANSWERS.assign(site=groups), "site", clusters=CLUSTERS)
    page = read(result)
    gap = result.differences.query("latent == 'L1' and measure == 'mean'").iloc[0]
    words = f"L1: the mean is higher for y than for x: {gap.estimate:.2f} ({gap.lower:.2f} to"
    assert words in page.sections["answer"]
    assert "low third" in page.sections["measurement"]
    assert page.sections["graph"].count("over 99%") == len(result.graph.skeleton) == 2
    assert result.edges.group.tolist() == ["x", "y"] * 2  # which the figure relies on


def test_each_edge_of_groups_has_its_probability_whatever_the_order_of_the_names(read):
    clusters = dict(zip("cba", CLUSTERS.values(), strict=True))
    result = lcd.compare_groups(
        ANSWERS.assign(site=["x", "y"] * 750), "site", clusters=clusters
    )
    assert read(result).sections["graph"].count("over 99%") == 2
    doubtful = replace(result, incomparable=("c",), differences=result.distributions)
    assert "may not mean the same in both" in read(doubtful).sections["answer"]


def test_classes_that_are_not_identified_show_no_nan(read):
    answers = ANSWERS[CLUSTERS["L1"]].gt(2)
    model = lcd.latent_classes(answers, 3)
    page = read(model)
    assert not model.identified and "doubts below" in page.sections["answer"]
    assert "nan" not in page.text.split()


def test_a_report_tells_what_was_dropped(read):
    rows = coma().sample(1500)
    holed = rows.assign(coma=rows.coma.mask(rows.index < 100), notes=None)
    text = read(lcd.ges(holed, max_parents=3, incomplete="drop")).text
    for words in ("1,400 of the 1,500 rows", "Setting aside 'notes'", "max_parents3"):
        assert words in text


def test_a_required_edge_is_given_no_probability(read):
    model = lcd.discover_latents(ANSWERS, clusters=CLUSTERS, required=[("L1", "L3")])
    page = read(model.rename({"L1": "first"}))
    assert "first is assumed to affect L3, with no clear sign" in page.sections["answer"]
    assert page.sections["graph"].count("over 99%") == 2  # the chain's own two edges


def test_the_report_of_groups_shows_a_poor_fit(read):
    columns = [x for own in CLUSTERS.values() for x in own]
    rows = ANSWERS.assign(site=["x", "y"] * 750)
    mixed = lcd.compare_groups(rows, "site", clusters={"a": columns[::2], "b": columns[1::2]})
    assert "POOR FIT in x, y" in repr(mixed) and "POOR FIT" in read(mixed).sections["doubts"]
    assert not lcd.compare_groups(rows, "site", clusters=CLUSTERS).doubts


def test_a_report_has_the_parameters_the_slopes_and_a_shared_cause(read):
    model = lcd.discover_latents(ANSWERS, clusters=CLUSTERS, graph="L1 -> L2, L2 <-> L3")
    page = read(model, effects=[("L1", "L2")])
    for row in model.parameters.itertuples():
        cells = f"{row.target}{row.estimate:.2f} {row.lower:.2f} to {row.upper:.2f}"
        assert cells in page.sections["estimates"]
    assert f"{model.r_squared['L2']:.0%}" in page.sections["estimates"]
    total = model.effect("L1", "L2").slopes.estimate["total"]
    assert f"total{total:.2f}" in page.sections["effects"]
    assert f"{model.confounded['L2', 'L3'].value:.2f}" in page.figure(0)


def test_an_arrow_and_a_shared_cause_of_one_pair_each_have_their_number():
    model = lcd.discover_latents(ANSWERS, clusters=CLUSTERS, graph="L1 -> L2 -> L3, L2 <-> L3")
    sizes = [*model.edge_sizes.values(), *model.confounded.values()]
    numbers = {f"{size.value:z.2f}" for size in sizes}
    assert len(numbers) == 3
    (ax,) = draw_model(model, with_columns=False).axes  # narrower than its legend
    ax.figure.canvas.draw()
    spots = {text.get_text(): text.get_window_extent() for text in ax.texts}
    assert numbers <= set(spots)
    (arc,) = [edge for edge in ax.patches if edge.get_edgecolor() == to_rgba(COLOURS.green)]
    path = arc.get_transform().transform_path(arc.get_path())
    assert path.intersects_bbox(spots[f"{sizes[-1].value:z.2f}"], filled=False)


def test_a_comparison_draws_each_bic():
    comparison = lcd.load(SAVED.with_name("saved-v2") / "comparison.json")
    (ax,) = comparison.plot().axes
    assert ax.lines[0].get_xdata().tolist() == comparison.table.bic.tolist()


def test_the_path_from_an_observed_cause_is_read_from_a_file_of_version_1():
    model = lcd.load(SAVED / "traits-observed.json")
    assert model.graph.parents("L1") == ("sex",)  # so the path is their correlation
    path = model.edge_sizes["sex", "L1"].value
    assert path == pytest.approx(model.correlations.loc["sex", "L1"], abs=1e-6)
    assert "sex -> L1  -0.53" in repr(model)


def test_many_pairs_that_are_not_ruled_out_are_counted_and_not_drawn(read):
    rng = np.random.default_rng(1)
    clusters = {f"L{i}": [f"X{i}_{j}" for j in range(3)] for i in range(7)}
    columns = {}
    for names in clusters.values():
        trait = rng.normal(size=150)
        columns |= {x: np.digitize(2 * trait + rng.normal(size=150), [-1, 1]) for x in names}
    model = lcd.discover_latents(pd.DataFrame(columns), clusters=clusters, kind="traits")
    n_unknown = model.edges.unknown.sum()
    assert n_unknown > 15
    (line,) = [line for line in repr(model).splitlines() if "not ruled out" in line]
    assert f"{n_unknown} pairs" in line and len(line) < 80
    assert f"{n_unknown} pairs" in read(model).sections["doubts"]
    figure = model.plot()
    assert all(edge.get_linestyle() != ":" for edge in figure.axes[0].patches)
    assert f"{n_unknown} more pairs" in figure.legends[0].texts[-1].get_text()


@pytest.mark.parametrize("name", ["effect", "stability"])
def test_a_report_without_its_model_does_not_vouch_for_the_fit(read, name):
    assert "fits is not shown" in read(lcd.load(SAVED / f"{name}.json")).sections["doubts"]


def test_a_figure_with_nothing_in_it_says_so():
    assert "no nodes" in lcd.load(SAVED / "no-latent.json").plot().axes[0].get_title()
