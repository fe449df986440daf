"""A result's report, read in Chromium."""

import pytest

import lcd
from lcd.experiments.latent_models import latent_model
from tools.browser import browse

pytestmark = pytest.mark.site
FIGURES = """[...document.querySelectorAll('figure')].map(x => [
  x.firstChild.scrollWidth > x.firstChild.clientWidth,
  getComputedStyle(x, '::before').height != '0px'
])"""


def test_a_report_fits_a_phone_and_says_where_a_figure_scrolls(tmp_path):
    model = lcd.discover_latents(latent_model("SM2", gap=0.5).sample(3000))
    model.report(tmp_path / "report.html", effects=[("L1", "L2")])
    seen = set()
    with browse(tmp_path) as (browser, address):
        for width in (390, 1280):
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.goto(address + "report.html")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            seen |= set(map(tuple, page.evaluate(FIGURES)))
    assert seen == {(True, True), (False, False)}
