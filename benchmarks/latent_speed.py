"""Our Algorithm 1 beside the authors' procedure, on one 12-column sample of 5,000 rows.

Ours is timed from the DataFrame, with nothing given; the median of three calls is reported.
The authors' procedure is told r, only lists triples, and runs once because it takes minutes.
"""

from pathlib import Path
from statistics import median

import pandas as pd
from authors_procedure import authors_procedure
from timing import timed

from lcd import find_clusters
from lcd.experiments.latent_models import latent_model

if __name__ == "__main__":
    data = latent_model("SM3", seed=0).sample(5000, seed=1)
    ours = {
        "find_clusters": lambda: find_clusters(data),
        "find_clusters, uncorrected": lambda: find_clusters(data, correction=None),
    }
    seconds = {name: median(timed(call)[1] for _ in range(3)) for name, call in ours.items()}
    (_, n_fits), peer = timed(lambda: authors_procedure(data))
    seconds[f"authors' procedure ({n_fits} fits)"] = peer

    results = pd.Series(seconds, name="cpu_seconds").rename_axis("method").to_frame()
    results["times_faster"] = (peer / results["cpu_seconds"]).round().astype(int)
    results.round(3).to_csv(Path(__file__).parent / "results" / "latent_speed.csv")
    print(results.round(3))
