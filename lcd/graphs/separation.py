"""d-separation, the graph's own answer to "are these independent?"."""

from collections.abc import Iterable

from lcd.graphs.arguments import name_set
from lcd.graphs.equivalence import consistent_extension
from lcd.graphs.graph import Graph
from lcd.names import Name, ordered


def d_separated(dag: Graph, a: Name, b: Name, given: Iterable[Name] = ()) -> bool:
    """Whether ``given`` blocks every path between a and b. A CPDAG will do for its DAGs.

    Examples
    --------
    >>> collider = Graph.parse("A -> C <- B")
    >>> d_separated(collider, "A", "B"), d_separated(collider, "A", "B", ["C"])
    (True, False)
    """
    import networkx as nx

    given = name_set(given)
    dag.check_nodes(a, b, *ordered(given))
    if dag.undirected_edges:
        dag = consistent_extension(dag)
    try:
        return nx.is_d_separator(dag.to_networkx(), {a}, {b}, given)
    except nx.NetworkXException as error:
        raise ValueError(str(error)) from None
