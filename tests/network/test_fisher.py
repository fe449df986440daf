"""Fisher's scoring on costs whose least is known."""

import numpy as np
import pytest

from lcd.network.fisher import fisher_scoring


def of_a_rate(values):
    """Ten waits add up to 5, so the likeliest rate is 2. A rate must be positive."""

    def cost(rate):
        return -2 * (10 * np.log(rate[0]) - 5 * rate[0]) if rate[0] > 0 else np.inf

    return 10 / values - 5, np.diag(10 / values**2), cost


def test_a_step_that_leaves_the_model_is_shortened():
    # From 50, a whole step ends at -1,150.
    rate, converged = fisher_scoring(np.array([50.0]), of_a_rate, 1e-8)
    assert converged
    assert rate == pytest.approx([2])


def test_a_fit_that_runs_out_of_steps_says_so():
    rate, converged = fisher_scoring(np.array([0.01]), of_a_rate, 1e-8, most_steps=2)
    assert not converged
    assert 0.01 < rate[0] < 1


def test_a_fit_that_cannot_gain_stops_at_once():
    asked = []

    def uphill(values):
        asked.append(values)
        gradient, information, cost = of_a_rate(values)
        return -gradient, information, cost

    rate, converged = fisher_scoring(np.array([1.0]), uphill, 1e-8)
    assert not converged
    assert rate == pytest.approx([1])
    assert len(asked) < 5
