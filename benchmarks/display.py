"""How long a notebook takes to show each kind of result of 135 columns.

    python benchmarks/display.py

The peer is matplotlib alone, writing 135 labels on a page of the same size.
"""

import io
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from models.dags import random_dag
from timing import timed

import lcd

COLUMNS, ROWS, REPEATS = 135, 2000, 3


def network(rng):
    """Each column follows one or two earlier ones."""
    columns = []
    for j in range(COLUMNS):
        parents = [columns[i] for i in rng.choice(j, min(j, 1 + j % 2), replace=False)]
        noise = rng.integers(3, size=ROWS)
        follows = np.round(np.mean(parents or [noise], 0))
        columns.append(np.where(rng.random(ROWS) < 0.6, follows, noise))
    return np.transpose(columns)


def questionnaire(rng):
    """Five items for each of 27 traits, which are joined in a random graph."""
    arrows = random_dag(range(COLUMNS // 5), 0.2, rng).to_adjacency().to_numpy(float)
    mixing = np.linalg.inv(np.eye(len(arrows)) - arrows * rng.choice([-0.4, 0.4], arrows.shape))
    traits = rng.normal(size=(ROWS, len(arrows))) @ mixing
    items = np.repeat(traits / traits.std(0), 5, axis=1) + rng.normal(size=(ROWS, COLUMNS))
    return np.digitize(items, [-1.5, -0.5, 0.5, 1.5])


def labels_alone():
    drawn, ax = plt.subplots(figsize=(9, 25), layout="constrained")
    for i, y in enumerate(np.linspace(0, 1, COLUMNS)):
        ax.text(i % 9 / 9, y, f"X{i}", bbox={"facecolor": "white"})
    drawn.savefig(io.BytesIO(), dpi=100, bbox_inches="tight")
    plt.close(drawn)


def seconds(show):
    return min(timed(show)[1] for _ in range(REPEATS))


if __name__ == "__main__":
    warnings.simplefilter("ignore", lcd.DataWarning)
    rng = np.random.default_rng(0)
    rows, answers = network(rng), questionnaire(rng)
    results = {
        "ges": lcd.ges(rows),
        "transfer_ges": lcd.transfer_ges(rows[:500], [rows[500:]]),
        "discover_latents": lcd.discover_latents(answers),
        "latent_classes": lcd.latent_classes(answers, 3),
    }
    times = pd.Series({name: seconds(found._repr_html_) for name, found in results.items()})
    table = pd.DataFrame({"seconds": times, "ratio": times / seconds(labels_alone)}).round(2)
    table.rename_axis("result").to_csv(Path(__file__).parent / "results" / "display.csv")
    print(table)
