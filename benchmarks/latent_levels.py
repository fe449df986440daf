"""How many scales: the first stage of the default method on planted questionnaires.

    python benchmarks/latent_levels.py [RUNS [CASE ...]]

The criterion was chosen on the untidy questionnaires of seeds 0 to 399. These runs use others.
The cases that are named "psych" need ``Rscript``, with psych and GPArotation installed.
"""

import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import planted
from models.agreement import adjusted_rand_index
from models.questionnaires import FORMATS, chain_of_traits, scales_of, with_facets
from scipy.stats import wishart

from lcd import Graph, discover_latents
from lcd.data import encode_scales
from lcd.experiments.latent_models import latent_model
from lcd.latent.measure.levels import find_levels
from lcd.latent.measure.partition import Associations
from lcd.latent.measure.search import proposals
from lcd.latent.measure.stage import find_scales
from lcd.latent.ordinal import standardised
from lcd.latent.settings import Settings

#: Each design's chance, and the ranges of its number of scales and of their size.
DESIGNS = {
    "one scale": (0.1, (1, 2), (6, 21)),
    "short scales": (0.25, (2, 9), (3, 11)),
    "long scales": (0.4, (2, 7), (7, 17)),
    "facets": (0.25, (4, 17), (4, 8)),
}

#: Oblique factor analysis, with three ways to choose the number of factors. It prints a line
#: for each, which has the factor on which each column loads most.
PSYCH = """
suppressMessages(library(psych))
set.seed(0)
options(mc.cores = 1)
r <- as.matrix(read.table("correlations.txt"))
given <- as.numeric(commandArgs(TRUE))
n <- given[1]
most <- min(20, ncol(r) %/% 3)
invisible(capture.output({
  parallel <- fa.parallel(r, n.obs = n, plot = FALSE)$nfact
  map <- which.min(vss(r, most, rotate = "none", fm = "pc", n.obs = n, plot = FALSE)$map)
}))
for (k in c(max(parallel, 1), map, given[2])) {
  cat(apply(abs(fa(r, k, n.obs = n)$loadings), 1, which.max) - 1, "\\n")
}
"""


def unit_rows(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def scale_loadings(k, n_broad, shared, rng):
    """Each scale as a mix of independent variables: its broad scale, and a part of its own."""
    slopes = np.sqrt(shared) * rng.uniform(0.8, 1.15, (k, 1))
    among_broad = np.eye(n_broad) + rng.uniform(0, 0.4) * (1 - np.eye(n_broad))
    broad = np.linalg.cholesky(among_broad)[np.arange(k) % n_broad]
    own = np.eye(k) + rng.normal(size=(k, k)) * rng.uniform(0.1, 0.6) / np.sqrt(k)
    return np.hstack([slopes * broad, np.sqrt(1 - slopes**2) * unit_rows(own)])


def untidy(rng):
    """A sample correlation matrix, with cross-loadings, near-synonyms and wording effects.

    Long scales also have small groups of items on one topic. The key ignores all of these.
    """
    design = rng.choice(list(DESIGNS), p=[chance for chance, _, _ in DESIGNS.values()])
    k, size = (rng.integers(*limits) for limits in DESIGNS[design][1:])
    sizes = size * (1 + rng.choice([0, 0.25, 0.6]) * rng.uniform(-1, 1, k))
    key = np.repeat(range(k), np.maximum(3, sizes.round().astype(int)))
    m = len(key)
    if design == "facets":
        scales = scale_loadings(k, max(2, k // rng.integers(2, 5)), rng.uniform(0.3, 0.65), rng)
    else:
        scales = scale_loadings(k, 1, rng.uniform(0, 0.7), rng)

    pattern = rng.normal(0, rng.uniform(0.04, 0.15), (m, k)) * min(1, np.sqrt(4 / k))
    for j in np.flatnonzero(rng.random(m) < rng.uniform(0, 0.2)):
        pattern[j, rng.integers(k)] += rng.uniform(0.2, 0.35)
    typical = rng.uniform(0.4, 0.7) if design == "long scales" else rng.uniform(0.5, 0.75)
    pattern[range(m), key] = rng.normal(typical, 0.1, m).clip(0.25, 0.88)
    parts = [pattern @ scales]

    if design in ("one scale", "long scales"):
        n_topics = max(2, size // rng.integers(2, 5))
        topics = np.eye(k * n_topics)[key * n_topics + rng.integers(n_topics, size=m)]
        strengths = rng.uniform(0.1, 0.4 if k == 1 else 0.6, k * n_topics)
        parts.append(topics * strengths * rng.uniform(0.7, 1.2, (m, 1)))
    is_reversed = rng.random((m, 1)) < rng.choice([0, 0.25, 0.5])
    signs = np.where(is_reversed, -1, 1)
    parts.append(is_reversed * rng.uniform(0, 0.35))  # wording
    parts.append(signs * rng.uniform(0, 0.2))  # a habit of agreeing
    for j in rng.integers(m, size=rng.binomial(m, 0.08)):
        synonyms = np.isin(range(m), [j, rng.choice(np.flatnonzero(key == key[j]))])
        parts.append(synonyms[:, None] * rng.uniform(0.25, 0.5))
    minor = unit_rows(rng.normal(size=(m, 30)) * 0.9 ** np.arange(30))
    parts.append(minor * np.sqrt(rng.uniform(0.02, 0.1)))

    loadings = np.hstack(parts) * signs
    loadings /= np.maximum(1, np.linalg.norm(loadings, axis=1, keepdims=True) / np.sqrt(0.88))
    # Few or skewed categories weaken a column.
    loadings *= rng.choice([0.8, 0.93, 0.95]) * rng.uniform(0.9, 1, (m, 1))
    correlations = loadings @ loadings.T
    np.fill_diagonal(correlations, 1)
    n = rng.choice([700, 2000, 4000, 4000])
    return standardised(wishart.rvs(n, correlations, random_state=rng)), n, key


def untidy_case(seed):
    matrix, n, key = untidy(np.random.default_rng(seed))
    data = Associations(matrix, np.ones_like(matrix), n)

    def index(partition):
        return adjusted_rand_index(scales_of(key), scales_of(partition.labels))

    levels = find_levels(data)
    above_noise = np.sum(np.linalg.eigvalsh(matrix) > (1 + np.sqrt(len(key) / n)) ** 2)
    return {
        "chosen": index(levels[0]),
        "best of three": max(map(index, levels)),
        "told": index(find_levels(data, key.max() + 1)[0]),
        "by parallel analysis": index(find_levels(data, min(above_noise, len(key) // 3))[0]),
        "by cost alone": index(min(proposals(data), key=lambda partition: partition.cost)),
    }


def levels_of(data):
    scales = find_scales(encode_scales(data, None, None), Settings(), False)
    return [scales.clusters, *(scales.other_levels or ())]


def groups(clusters):
    return {frozenset(columns) for columns in clusters.values()}


def draw_facets(seed):
    rng = np.random.default_rng(seed)
    n_facets = rng.integers(2, 5, rng.integers(2, 5))
    return with_facets(n_facets, 2000, seed, rng.integers(3, 6))


def draw_flat(seed):
    structure = planted.RATING_STRUCTURES[seed % 7]
    truth, data = planted.draw_ratings(structure, seed, [1000, 5000][seed % 2])
    return data, truth.clusters


def facets_case(seed):
    data, facets, broad = draw_facets(seed)
    return {"both exact": list(map(groups, levels_of(data))) == [groups(facets), groups(broad)]}


def flat_case(seed):
    data, scales = draw_flat(seed)
    chosen, *others = levels_of(data)
    return {"exact": groups(chosen) == groups(scales), "second level": bool(others)}


def chain_case(seed):
    chain = Graph.parse(" -> ".join(f"L{a + 1}" for a in range(10 + seed % 3)))
    truth = latent_model(chain, gap=0.3, seed=seed)
    data = truth.sample(5000, seed)
    chosen = levels_of(data)[0]
    if groups(chosen) == groups(truth.clusters):
        return {"exact": True, "worse BIC": False}
    found, true = (discover_latents(data, clusters=x) for x in (chosen, truth.clusters))
    is_whole = len(found.indicators) == len(true.indicators)
    return {"exact": False, "worse BIC": not is_whole or found.fit.bic > true.fit.bic}


def format_case(name, seed):
    data, scales = chain_of_traits([4, 4, 4], 3000, seed)
    extra = FORMATS[name](np.random.default_rng([seed, 1]), 3000)
    return {"exact": groups(levels_of(data.join(extra))[0]) == groups(scales)}


def pair_case(seed):
    data, scales = chain_of_traits([4, 4, 2], 3000, seed)
    return {"exact": groups(levels_of(data)[0]) == groups(scales)}


def psych(correlations, n, k):
    """Each column's scale, by each of psych's three ways."""
    with TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "correlations.txt"), correlations)
        Path(folder, "fit.R").write_text(PSYCH)
        command = ["Rscript", "fit.R", str(n), str(k)]
        found = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    labels = np.loadtxt(found.stdout.splitlines(), int)
    return dict(zip(["parallel analysis", "MAP", "told"], labels, strict=True))


def psych_untidy(seed):
    matrix, n, key = untidy(np.random.default_rng(seed))
    found = psych(matrix, n, key.max() + 1)
    return {way: adjusted_rand_index(scales_of(key), scales_of(found[way])) for way in found}


def psych_exact(draw, seed):
    """On Pearson's correlations, which are psych's default."""
    data, scales, *_ = draw(seed)
    found = psych(data.corr(), len(data), len(scales))
    return {way: groups(data.columns.groupby(found[way])) == groups(scales) for way in found}


CASES = {"untidy": untidy_case, "facets": facets_case, "flat": flat_case, "pair": pair_case}
CASES |= {name: partial(format_case, name) for name in FORMATS}
CASES["chain"] = chain_case
CASES["psych untidy"] = psych_untidy
CASES["psych facets"] = partial(psych_exact, draw_facets)
CASES["psych flat"] = partial(psych_exact, draw_flat)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    path = Path(__file__).parent / "results" / "latent_levels.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    for case in sys.argv[2:] or CASES:
        means = pd.DataFrame(map(CASES[case], range(7000, 7000 + runs))).mean().round(3)
        print(case, means.to_dict(), flush=True)
        rows = [row for row in rows if row["case"] != case]
        rows += [
            {"case": case, "runs": runs, "measure": x, "mean": means[x]} for x in means.index
        ]
        pd.DataFrame(rows).to_csv(path, index=False)
