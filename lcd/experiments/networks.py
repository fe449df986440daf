"""Small published Bayesian networks whose graph and tables are known."""

import gzip
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from lcd.graphs import Graph, Network
from lcd.options import check_choice


def coma() -> Network:
    """Return Cooper's (1984) Coma network: five yes-or-no variables and five edges.

    Metastatic ``cancer`` can raise serum ``calcium`` and can cause a brain ``tumour``.
    Either can bring on a ``coma``, and a tumour makes a ``headache`` more likely.

    Examples
    --------
    >>> len(coma().graph.directed_edges)
    5
    """
    return _yes_or_no(
        "cancer -> calcium -> coma, cancer -> tumour -> coma, tumour -> headache",
        cancer=0.2,
        calcium=[0.2, 0.8],
        tumour=[0.05, 0.2],
        coma=[[0.05, 0.8], [0.8, 0.8]],
        headache=[0.6, 0.8],
    )


def asia() -> Network:
    """Return Lauritzen and Spiegelhalter's (1988) Asia network: eight variables, eight edges.

    A visit to ``asia`` raises the risk of tuberculosis (``tub``), and to ``smoke`` that of
    ``lung`` cancer and bronchitis (``bronc``). ``either`` is "tuberculosis or lung cancer",
    which shows on an ``xray`` and, like bronchitis, causes shortness of breath (``dysp``).

    Examples
    --------
    >>> len(asia().graph.directed_edges)
    8
    """
    return _yes_or_no(
        "asia -> tub -> either -> xray, smoke -> lung -> either -> dysp, "
        "smoke -> bronc -> dysp",
        asia=0.01,
        smoke=0.5,
        tub=[0.01, 0.05],
        lung=[0.01, 0.1],
        bronc=[0.3, 0.6],
        either=[[0.0, 1.0], [1.0, 1.0]],
        xray=[0.05, 0.98],
        dysp=[[0.1, 0.7], [0.8, 0.9]],
    )


@cache
def example_network(name: str) -> Network:
    """Read a larger network from the files that pgmpy installs. Nothing is downloaded.

    Parameters
    ----------
    name
        ``"child"`` (Spiegelhalter and others 1993: 20 variables of 2 to 6 categories),
        ``"alarm"`` (Beinlich and others 1989: 37 variables of 2 to 4) or ``"sachs"`` (Sachs and
        others 2005: 11 variables of 3).

    Examples
    --------
    >>> len(example_network("child").graph.directed_edges)
    25
    """
    check_choice("name", name, ["alarm", "child", "sachs"])
    from pgmpy.readwrite import BIFReader

    packed = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
    model = BIFReader(string=gzip.decompress(packed.read_bytes()).decode()).get_model()
    parents = {}
    tables = {}
    for cpd in model.get_cpds():
        node = cpd.variable
        parents[node] = cpd.variables[1:]
        table = np.moveaxis(cpd.values, 0, -1)
        # The files round their probabilities, so a row may sum to 0.9999999.
        tables[node] = table / table.sum(axis=-1, keepdims=True)
    return Network(parents, tables, model.states)


def _yes_or_no(arrows: str, **chance_of_yes: ArrayLike) -> Network:
    """Each P(yes) has an axis for each parent, in alphabetical order: 0 is no, and 1 is yes."""
    dag = Graph.parse(arrows)
    parents = {node: dag.parents(node) for node in dag.nodes}
    tables = {v: np.stack([np.subtract(1, p), p], axis=-1) for v, p in chance_of_yes.items()}
    return Network(parents, tables, dict.fromkeys(tables, ("no", "yes")))
