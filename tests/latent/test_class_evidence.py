"""The quick Newton step behind a test of classes, against a refit and a larger sample."""

from dataclasses import replace

import pytest

from lcd.data import encode
from lcd.experiments.latent_models import latent_model
from lcd.latent.class_evidence import ClassEvidence
from lcd.latent.classes.fitting import with_parents
from lcd.network import fit_network

TRUTH = latent_model("SM2", gap=0.4, seed=3)
LATENTS = ["L1", "L2", "L3"]
TABLE = encode(TRUTH.sample(20_000))
FIT = fit_network(TRUTH.network, TABLE, 1e-7)


def test_the_statistic_of_an_absent_edge_is_near_the_likelihood_ratio():
    larger = fit_network(with_parents(FIT.network, {"L3": ("L1", "L2")}), TABLE, 1e-7)
    ratio = 2 * (larger.log_likelihood - FIT.log_likelihood)
    statistic, df = ClassEvidence(FIT.network, LATENTS, TABLE).test(0, 2, [1])
    assert (statistic, df) == (pytest.approx(ratio, rel=0.1), 2)


def test_single_precision_holds_up_to_a_billion_rows():
    many = replace(TABLE, counts=TABLE.counts * 50_000)
    statistic, _ = ClassEvidence(FIT.network, LATENTS, TABLE).test(0, 2, [1])
    scaled, _ = ClassEvidence(FIT.network, LATENTS, many).test(0, 2, [1])
    assert scaled / 50_000 == pytest.approx(statistic, rel=0.02)


def test_columns_that_other_groups_share_leave_less_doubt():
    def width(lent):
        evidence = ClassEvidence(FIT.network, LATENTS, TABLE, lent=lent)
        _, lower, upper = evidence.size(0, 1, [], 2)
        return upper - lower

    some, many = (width(dict.fromkeys(TABLE.names, ratio)) for ratio in (1, 100))
    assert many < some < 0.95 * width({})
