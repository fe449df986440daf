"""Which clusters a small table takes from its sources."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from lcd.data import Table
from lcd.latent.constants import FEWEST_ANCHORS
from lcd.latent.criteria import dispersion, price_of_parameter
from lcd.latent.kind import Clusters
from lcd.latent.measure.partition import Associations, fit_partition
from lcd.latent.measure.search import proposals
from lcd.latent.measure.stage import Scales, taken_back
from lcd.latent.pairs import Pairs
from lcd.names import Name, latent_names, ordered


def lead_of(clusters: Clusters, table: Table) -> float:
    """How far a source's clusters lead the target's best ones, in BIC on the target's rows."""
    number_of: dict[Name, int] = {}
    for number, columns in enumerate(clusters.values()):
        number_of |= dict.fromkeys(columns, number)
    pairs = Pairs(table.select(number_of))
    data = Associations(pairs.unsigned, pairs.overlap, pairs.n)
    theirs = fit_partition(data, np.array([number_of[x] for x in pairs.table.names]))
    ours = min(proposals(data), key=lambda x: x.chi_square + math.log(data.n) * x.n_parameters)

    spread = dispersion(ours.chi_square, ours.df)
    misfit = (ours.chi_square - theirs.chi_square) / spread
    price = price_of_parameter(pairs.n, spread)
    # Ours is the best of about k^m / k! partitions, and pays for that. Theirs came beforehand.
    k = max(ours.k, theirs.k, 2)
    choice = 2 * (len(number_of) * math.log(k) - math.lgamma(k + 1))
    return misfit + price * (ours.n_parameters - theirs.n_parameters) + choice


def united(sources: Sequence[Scales], own: Scales) -> Clusters:
    """The sources' clusters, the best source first, and then what the target adds to them."""
    found: list[set[Name]] = []
    for scales in (*sources, own):
        for columns in scales.clusters.values():
            new = set(own.kept.names).intersection(columns).difference(*found)
            if len(new) >= FEWEST_ANCHORS and len(new) > len(columns) / 2:
                found.append(new)
            elif new and found and scales is not own:  # it is mostly a cluster that we have
                max(found, key=lambda cluster: len(cluster.intersection(columns))).update(new)

    table = own.kept
    found.sort(key=lambda cluster: min(map(table.index, cluster)))
    clusters: Clusters = dict(
        zip(latent_names(len(found), table.names), map(ordered, found), strict=True)
    )
    left = set(chain(*own.clusters.values())).difference(*found)
    return taken_back(clusters, list(left), table)
