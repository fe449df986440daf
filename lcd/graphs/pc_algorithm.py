"""The PC algorithm (Spirtes, Glymour and Scheines 2000) over any test of independence."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from lcd.graphs.equivalence import apply_meek_rules, orient_together, v_structures
from lcd.graphs.graph import Edge, Graph
from lcd.names import Name, commas, ordered
from lcd.result import Result

Test = Callable[[Name, Name, tuple[Name, ...]], bool]
Triple = tuple[Name, Name, Name]


class Step(NamedTuple):
    """One thing that PC did, and the graph after it."""

    description: str
    graph: Graph


@dataclass(frozen=True, repr=False)
class PCResult(Result):
    """What PC found.

    Attributes
    ----------
    graph
        The CPDAG, if the tests agree with some DAG. It never has a directed cycle.
    separating_sets
        For each pair without an edge, in node order, the first set that separated it.
    conflicts
        The triples (a, c, b) on which the tests contradict each other about a -> c <- b.
    steps
        Each deletion and each stage of orientation.
    """

    graph: Graph
    separating_sets: Mapping[Edge, tuple[Name, ...]]
    conflicts: tuple[Triple, ...]
    steps: tuple[Step, ...]

    def _summary(self) -> str:
        notes = [f"conflicting tests on {a} -> {c} <- {b}" for a, c, b in self.conflicts]
        return "\n".join([repr(self.graph), *notes])


def pc(
    nodes: Iterable[Name], independent: Test, *, max_conditioning: int | None = None
) -> PCResult:
    """Find the equivalence class from ``independent(a, b, given)``.

    Neither the order of the nodes nor their names affects the graph, even when the tests
    contradict each other (after Colombo and Maathuis 2014).

    Examples
    --------
    >>> from functools import partial
    >>> from lcd.graphs import d_separated
    >>> truth = Graph.parse("A -> C <- B, C -> D")
    >>> pc(truth.nodes, partial(d_separated, truth)).graph == truth
    True
    """
    nodes = ordered(nodes)
    skeleton = Graph(nodes, undirected_edges=combinations(nodes, 2))
    steps = [Step("Start with every pair joined", skeleton)]
    separators: dict[Edge, list[tuple[Name, ...]]] = {}
    largest = len(nodes) - 2 if max_conditioning is None else max_conditioning
    for size in range(largest + 1):
        # The candidates are fixed for a whole round, so one deletion cannot affect another.
        before = skeleton
        for a, b in before.undirected_edges:
            candidates = _subsets_of_neighbours(before, a, b, size)
            found = [given for given in candidates if independent(a, b, given)]
            if found:
                separators[a, b] = found
                skeleton = Graph(nodes, arcs=skeleton.arcs - {(a, b), (b, a)})
                given = f" given {commas(found[0])}" if size else ""
                steps.append(Step(f"{a} and {b} are independent{given}", skeleton))

    pattern, conflicts = _orient_colliders(skeleton, separators)
    final = apply_meek_rules(pattern)
    steps += [Step("Orient the colliders", pattern), Step("Apply Meek's rules", final)]
    for a, c, b in v_structures(final):  # a collider that the rules made and the tests deny
        if all(c in given for given in separators[a, b]):
            conflicts.append((a, c, b))
    first = {pair: found[0] for pair, found in separators.items()}
    return PCResult(final, first, tuple(conflicts), tuple(steps))


def _subsets_of_neighbours(
    skeleton: Graph, a: Name, b: Name, size: int
) -> Iterable[tuple[Name, ...]]:
    """The sets of this size among a's other neighbours, and then among b's, each once."""
    of_a = ordered(skeleton.ne[a] - {b})
    of_b = ordered(skeleton.ne[b] - {a})
    return dict.fromkeys([*combinations(of_a, size), *combinations(of_b, size)])


def _orient_colliders(
    skeleton: Graph, separators: Mapping[Edge, list[tuple[Name, ...]]]
) -> tuple[Graph, list[Triple]]:
    """Make a -> c <- b where c is not needed to separate a from b, and list the conflicts."""
    colliders = []
    conflicts = []
    proposed = set()
    for (a, b), found in separators.items():
        for c in ordered(skeleton.ne[a] & skeleton.ne[b]):
            without_c = [c not in given for given in found]
            if all(without_c):
                colliders.append((a, c, b))
                proposed |= {(a, c), (b, c)}
            elif any(without_c):
                conflicts.append((a, c, b))

    pattern = orient_together(skeleton, proposed)
    for a, c, b in colliders:
        if not {a, b} <= pattern.pa[c]:
            conflicts.append((a, c, b))
    return pattern, conflicts
