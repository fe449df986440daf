"""BDeu (Heckerman, Geiger and Chickering 1995): the log probability of some rows under a DAG.

It is a sum over *families*, each a variable X_i with its parents. A family's part needs only
N_ijk, the number of rows in which the parents have their j-th configuration and X_i its k-th
category. There are q_i configurations and r_i categories. Equations are numbered as by
Rodríguez López, Sucar and Orihuela Espina.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from scipy.special import gammaln

from lcd.graphs import Graph

# count(X_i, parents) returns N_ijk in each of some tables, as (tables, j, k), and q_i, the
# number of the parents' configurations. We pass in `family_counts` of lcd/scoring/counting.py.
Count = Callable[[Hashable, Sequence[Hashable]], tuple[np.ndarray, int]]


def bdeu(dag: Graph, count: Count, equivalent_sample_size: float = 1.0) -> float:
    """The logarithm of Equation 2, for the first table.

    The paper's prior, α_ijk = 1 / (r_i q_i), is that of an equivalent sample size of 1.
    """
    total = 0.0
    for node in dag.nodes:
        counts, q = count(node, dag.parents(node))
        total += local_score(counts[0], q, equivalent_sample_size)
    return total


def local_score(counts: np.ndarray, q: int, equivalent_sample_size: float = 1.0) -> float:
    """The logarithm of Equation 3, from one family's ``counts[j, k]``, whole or not.

    Of the parents' ``q`` configurations, those without rows add nothing and may be left out.

    Examples
    --------
    >>> heads_twice = np.array([[2, 0]])  # of a coin with no parents
    >>> np.exp(local_score(heads_twice, q=1)).round(3).item()  # 1/2, and then 3/4
    0.375
    """
    r = counts.shape[1]
    alpha_ij = equivalent_sample_size / q  # imaginary rows, spread evenly
    alpha_ijk = alpha_ij / r
    numerators = log_rising_factorial(alpha_ijk, counts)  # Γ(α_ijk + N_ijk) / Γ(α_ijk)
    n_ij = counts.sum(axis=1)
    denominators = log_rising_factorial(alpha_ij, n_ij)  # Γ(α_ij + N_ij) / Γ(α_ij)
    return float(numerators.sum() - denominators.sum())


def log_rising_factorial(alpha: float | np.ndarray, n: np.ndarray) -> np.ndarray:
    """The logarithm of α (α + 1) ... (α + n - 1), which is Γ(α + n) / Γ(α)."""
    return gammaln(alpha + n) - gammaln(alpha)
