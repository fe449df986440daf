"""Our Algorithm 1 beside the authors' procedure, on one 12-column sample of 5,000 rows.

Ours is timed from the DataFrame, with nothing given; the median of three calls is reported.
The authors' procedure is told r, only lists triples, and runs once because it takes minutes.
"""

from pathlib import Path
from statistics import median
from time import process_time

import pandas as pd
from authors_procedure import authors_procedure

from lcd import find_clusters
from lcd.experiments.latent_models import latent_model


def timed(call):
    start = process_time()
    result = call()
    return process_time() - start, result


if __name__ == "__main__":
    data = latent_model("SM3", seed=0).sample(5000, seed=1)
    ours = {
        "find_clusters": lambda: find_clusters(data),
        "find_clusters, uncorrected": lambda: find_clusters(data, correction=None),
    }
    seconds = {name: median(timed(call)[0] for _ in range(3)) for name, call in ours.items()}
    peer, (_, n_fits) = timed(lambda: authors_procedure(data))
    seconds[f"authors' procedure ({n_fits} fits)"] = peer

    results = pd.Series(seconds, name="cpu_seconds").rename_axis("method").to_frame()
    results["times_faster"] = (peer / results["cpu_seconds"]).round().astype(int)
    results.round(3).to_csv(Path(__file__).parent / "results" / "latent_speed.csv")
    print(results.round(3))
