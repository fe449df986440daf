"""Small published Bayesian networks whose graph and tables are known."""

import gzip
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from lcd.data import Name
from lcd.graphs import Network

EXAMPLES = ("alarm", "child", "sachs")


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
        {
            "cancer": ((), 0.2),
            "calcium": (("cancer",), [0.2, 0.8]),
            "tumour": (("cancer",), [0.05, 0.2]),
            "coma": (("calcium", "tumour"), [[0.05, 0.8], [0.8, 0.8]]),
            "headache": (("tumour",), [0.6, 0.8]),
        }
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
        {
            "asia": ((), 0.01),
            "smoke": ((), 0.5),
            "tub": (("asia",), [0.01, 0.05]),
            "lung": (("smoke",), [0.01, 0.1]),
            "bronc": (("smoke",), [0.3, 0.6]),
            "either": (("lung", "tub"), [[0.0, 1.0], [1.0, 1.0]]),
            "xray": (("either",), [0.05, 0.98]),
            "dysp": (("bronc", "either"), [[0.1, 0.7], [0.8, 0.9]]),
        }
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
    if name not in EXAMPLES:
        raise ValueError(f"There is no example network {name!r}: choose one of {EXAMPLES}.")
    from pgmpy.readwrite import BIFReader

    packed = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
    model = BIFReader(string=gzip.decompress(packed.read_bytes()).decode()).get_model()
    parents, tables, labels = {}, {}, {}
    for cpd in model.get_cpds():
        node = cpd.variable
        parents[node] = tuple(cpd.variables[1:])
        table = np.moveaxis(cpd.values, 0, -1)
        # The files round their probabilities, so a row may sum to 0.9999999.
        tables[node] = table / table.sum(axis=-1, keepdims=True)
        labels[node] = tuple(cpd.state_names[node])
    return Network(parents, tables, labels)


def _yes_or_no(families: dict[Name, tuple[tuple[Name, ...], ArrayLike]]) -> Network:
    """Build a network from each node's parents and P(yes), indexed 0 for no and 1 for yes."""
    yes = {node: np.asarray(chance, dtype=float) for node, (_, chance) in families.items()}
    return Network(
        {node: parents for node, (parents, _) in families.items()},
        {node: np.stack([1 - chance, chance], axis=-1) for node, chance in yes.items()},
        {node: ("no", "yes") for node in families},
    )
