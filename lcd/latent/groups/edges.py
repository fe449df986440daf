"""The graph of a small table, when it is probably as some source has it.

A graph scores the target's own evidence for its edges, a bonus for each pair that it joins, and
a bonus for each of its v-structures. The bonuses are worked out once, before the search, so a
graph earns the same whichever way the search comes to it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from lcd.graphs import Graph, consistent_extension
from lcd.graphs.equivalence import meetings
from lcd.graphs.margins import pairs_in_view
from lcd.latent.constants import SAME_EDGE
from lcd.latent.groups.members import Grouped, Member
from lcd.latent.structure.search import Structure
from lcd.names import Name

Pair = frozenset[Name]


def borrowed_structure(
    target: Member, sources: Sequence[Member], grouped: Grouped
) -> Structure:
    """Search outwards from the graph of the source that speaks of the most pairs."""
    if not sources:
        return target.structure

    offers: dict[Pair, list[tuple[float, float]]] = defaultdict(list)
    votes: dict[tuple[Name, Name, Name], list[int]] = defaultdict(list)
    starts = []
    for source in sources:
        dag = consistent_extension(source.structure.graph)
        pairs = _pairs_in_view(target, source)
        for pair in pairs:
            offers[pair].append(_offer(target, source, dag, pair, grouped))
        for (a, middle, b), sign in meetings(dag).items():
            if set(map(frozenset, combinations((a, middle, b), 2))) <= pairs:
                first, last = sorted((a, b), key=target.nodes.index)  # alike in every source
                votes[first, middle, last].append(sign)
        arrows = [edge for edge in dag.directed_edges if frozenset(edge) in pairs]
        starts.append((len(pairs), Graph(target.nodes, arrows)))

    bonuses = {pair: bonus_of_edge(*np.transpose(own)) for pair, own in offers.items()}
    vote = math.log((1 + SAME_EDGE) / (1 - SAME_EDGE))  # equation (13.5)
    v_structures = {triple: vote * sum(signs) / len(signs) for triple, signs in votes.items()}

    @cache
    def own_worth(pair: Pair, given: frozenset[Name]) -> float:
        x, y = sorted(pair, key=target.nodes.index)
        return grouped.worth(target, x, y, sorted(given, key=target.nodes.index))

    def worth(x: Name, y: Name, given: Sequence[Name]) -> float:
        pair = frozenset((x, y))
        return own_worth(pair, frozenset(given)) + bonuses.get(pair, 0)

    _, start = max(starts, key=lambda each: each[0])
    return target.pilot.problem.structure(worth, first=start, v_structure_scores=v_structures)


def bonus_of_edge(chances: np.ndarray, log_ratios: np.ndarray) -> float:
    """What the sources add to an edge's log odds, by equation (19.3).

    With chance w = ``SAME_EDGE`` the pair is as in one of the sources, and otherwise it is
    joined at even odds. Each source has its chance s of the edge, and log(R / B).
    """
    like_each = SAME_EDGE / len(chances)
    alone = (1 - SAME_EDGE) / 2
    present = logsumexp([*log_ratios, 0], b=[*(like_each * chances), alone])
    absent = like_each * (1 - chances).sum() + alone
    return float(present - math.log(absent))


def _offer(
    target: Member, source: Member, dag: Graph, pair: Pair, grouped: Grouped
) -> tuple[float, float]:
    """A source's chance s of an edge, and log(R / B) for its size."""
    x, y = sorted(pair, key=source.nodes.index)
    absent = source.structure.chances[source.nodes.index(x), source.nodes.index(y), 0]
    if not dag.adjacent(x, y):
        return 1 - absent, 0.0  # there is no size to lend
    if dag.mark(x, y) == "<-":
        x, y = y, x
    given = [v for v in dag.parents(y) if v != x]
    as_in_source = grouped.worth_as_in(source, target, x, y, given)
    return 1 - absent, np.nan_to_num(as_in_source - grouped.worth(target, x, y, given))


def _pairs_in_view(target: Member, source: Member) -> set[Pair]:
    """The pairs that a source can speak of. One that lacks a node may see false edges."""
    pairs = set(map(frozenset, combinations(source.nodes, 2)))
    if source.has(*target.nodes):
        return pairs
    graph = target.structure.graph
    in_view = pairs_in_view(graph, source.nodes)
    return {pair for pair in pairs if in_view[*map(graph.nodes.index, pair)]}
