"""The figures that Chen et al. (2024) report in Tables 2 and 3, and their comparison with ours.

Every number typed here is the authors', from the slides of their talk, misprints included.
"""

import numpy as np
import pandas as pd

from lcd.experiments.intervals import wilson_interval
from lcd.options import check_choice

PAPER_METHODS = ("rank", "baypy", "ltm", "bpc")  # the slides call the first "Our"

# Model, rows, then for each method: the mean error (the number of runs with any error).
_PRINTED = {
    "latent_omission": """
        SM1+MM1       5000  0.15(3)   0.10(2)   0.15(3)   0.96(10)
        SM1+MM1      10000  0.05(1)   0.05(1)   0.10(2)   0.90(10)
        SM1+MM1      50000  0.00(0)   0.00(0)   0.00(0)   0.90(10)
        SM2+MM1       5000  0.23(5)   0.19(6)   0.26(6)   0.90(10)
        SM2+MM1      10000  0.13(4)   0.13(4)   0.13(4)   0.86(10)
        SM2+MM1      50000  0.06(2)   0.10(3)   0.10(3)   0.86(10)
        SM2+MM2       5000  0.12(2)   0.19(6)   0.21(5)   0.90(10)
        SM2+MM2      10000  0.03(1)   0.13(4)   0.10(3)   0.86(10)
        SM2+MM2      50000  0.00(0)   0.07(2)   0.07(2)   0.83(10)
        SM3+MM1       5000  0.25(6)   0.30(6)   0.55(10)  0.86(10)
        SM3+MM1      10000  0.17(5)   0.25(5)   0.50(10)  0.83(10)
        SM3+MM1      50000  0.08(3)   0.20(4)   0.50(10)  0.83(10)
    """,
    "latent_commission": """
        SM1+MM1       5000  0.00(0)   0.10(2)   0.00(0)   0.00(0)
        SM1+MM1      10000  0.00(0)   0.05(1)   0.00(0)   0.00(0)
        SM1+MM1      50000  0.00(0)   0.00(0)   0.00(0)   0.00(0)
        SM2+MM1       5000  0.00(0)   0.19(6)   0.03(1)   0.00(0)
        SM2+MM1      10000  0.00(0)   0.03(4)   0.00(0)   0.00(0)
        SM2+MM1      50000  0.00(0)   0.13(4)   0.00(0)   0.00(0)
        SM2+MM2       5000  0.00(0)   0.19(6)   0.00(0)   0.00(0)
        SM2+MM2      10000  0.00(0)   0.13(4)   0.00(0)   0.00(0)
        SM2+MM2      50000  0.00(0)   0.07(2)   0.00(0)   0.00(0)
        SM3+MM1       5000  0.00(0)   0.30(6)   0.00(0)   0.00(0)
        SM3+MM1      10000  0.00(0)   0.25(5)   0.00(0)   0.00(0)
        SM3+MM1      50000  0.00(0)   0.20(4)   0.00(0)   0.00(0)
    """,
    "mismeasurement": """
        SM1+MM1       5000  0.05(1)   0.00(0)   0.00(0)   0.00(0)
        SM1+MM1      10000  0.00(0)   0.00(0)   0.00(0)   0.00(0)
        SM1+MM1      50000  0.00(0)   0.00(0)   0.00(0)   0.00(0)
        SM2+MM1       5000  0.05(2)   0.19(6)   0.23(6)   0.00(0)
        SM2+MM1      10000  0.00(0)   0.13(4)   0.13(4)   0.00(0)
        SM2+MM1      50000  0.00(0)   0.13(4)   0.10(3)   0.00(0)
        SM2+MM2       5000  0.03(1)   0.16(6)   0.21(5)   0.00(0)
        SM2+MM2      10000  0.00(0)   0.11(4)   0.10(3)   0.00(0)
        SM2+MM2      50000  0.00(0)   0.07(2)   0.06(2)   0.00(0)
        SM3+MM1       5000  0.12(5)   0.20(6)   0.55(10)  0.00(0)
        SM3+MM1      10000  0.05(3)   0.16(5)   0.50(10)  0.00(0)
        SM3+MM1      50000  0.03(2)   0.13(4)   0.50(10)  0.00(0)
    """,
    "edge_omission": """
        Collider+MM1  5000  0.00(0)   1.00(10)  0.26(8)   1.00(10)
        Collider+MM1 10000  0.00(0)   1.00(10)  0.23(6)   1.00(10)
        Collider+MM1 50000  0.00(0)   1.00(10)  0.10(3)   1.00(10)
        SM2+MM1       5000  0.15(3)   1.00(10)  0.16(6)   1.00(10)
        SM2+MM1      10000  0.05(1)   1.00(10)  0.13(4)   1.00(10)
        SM2+MM1      50000  0.00(0)   1.00(10)  0.10(3)   1.00(10)
        Star+MM1      5000  0.10(3)   1.00(10)  0.25(5)   1.00(10)
        Star+MM1     10000  0.06(2)   1.00(10)  0.15(3)   1.00(10)
        Star+MM1     50000  0.03(1)   1.00(10)  0.15(3)   1.00(10)
        SM3+MM1       5000  0.22(7)   1.00(10)  0.50(10)  1.00(10)
        SM3+MM1      10000  0.15(5)   1.00(10)  0.50(10)  1.00(10)
        SM3+MM1      50000  0.05(2)   1.00(10)  0.50(10)  1.00(10)
    """,
    "edge_commission": """
        Collider+MM1  5000  0.10(1)   0.00(0)   0.00(0)   0.00(0)
        Collider+MM1 10000  0.00(0)   0.02(1)   0.00(0)   0.00(0)
        Collider+MM1 50000  0.00(0)   0.00(0)   0.00(0)   0.00(0)
        SM2+MM1       5000  0.10(1)   0.00(0)   0.00(0)   0.00(0)
        SM2+MM1      10000  0.01(1)   0.00(0)   0.00(0)   0.00(0)
        SM2+MM1      50000  0.00(0)   0.00(0)   0.00(0)   0.00(0)
        Star+MM1      5000  0.20(5)   0.00(0)   0.00(0)   0.00(0)
        Star+MM1     10000  0.08(3)   0.00(0)   0.00(0)   0.00(0)
        Star+MM1     50000  0.05(2)   0.00(0)   0.00(0)   0.00(0)
        SM3+MM1       5000  0.40(6)   0.00(0)   0.02(1)   0.00(0)
        SM3+MM1      10000  0.10(2)   0.00(0)   0.00(0)   0.00(0)
        SM3+MM1      50000  0.05(1)   0.00(0)   0.00(0)   0.00(0)
    """,
    "orientation_omission": """
        Collider+MM1  5000  0.10(1)   1.00(10)  -         1.00(0)
        Collider+MM1 10000  0.00(0)   1.00(10)  -         1.00(0)
        Collider+MM1 50000  0.00(0)   1.00(10)  -         1.00(0)
        SM2+MM1       5000  0.00(0)   0.00(0)   -         0.00(0)
        SM2+MM1      10000  0.00(0)   0.00(0)   -         0.00(0)
        SM2+MM1      50000  0.00(0)   0.00(0)   -         0.00(0)
        Star+MM1      5000  0.00(0)   0.00(0)   -         0.00(0)
        Star+MM1     10000  0.00(0)   0.00(0)   -         0.00(0)
        Star+MM1     50000  0.00(0)   0.00(0)   -         0.00(0)
        SM3+MM1       5000  0.20(2)   1.00(10)  -         1.00(10)
        SM3+MM1      10000  0.10(1)   1.00(10)  -         1.00(10)
        SM3+MM1      50000  0.00(0)   1.00(10)  -         1.00(10)
    """,
}
METRICS = tuple(_PRINTED)  # three of Table 2, then three of Table 3


def paper_figures() -> pd.DataFrame:
    """The paper's cells, one to a row. LTM gives no orientations, so it has none for those.

    >>> paper_figures().head(2)
                metric    model     n method  paper  paper_wrong
    0  latent_omission  SM1+MM1  5000   rank   0.15            3
    1  latent_omission  SM1+MM1  5000  baypy   0.10            2
    """
    rows = []
    for metric, text in _PRINTED.items():
        for model, n, *cells in map(str.split, text.strip().splitlines()):
            for method, cell in zip(PAPER_METHODS, cells, strict=True):
                if cell != "-":
                    mean, wrong = cell.rstrip(")").split("(")
                    rows.append((metric, model, int(n), method, float(mean), int(wrong)))
    return pd.DataFrame(
        rows, columns=["metric", "model", "n", "method", "paper", "paper_wrong"]
    )


def compare_with_paper(runs: pd.DataFrame, column: str = "rank") -> pd.DataFrame:
    """Set the runs of one method beside each cell of one of the paper's columns.

    Parameters
    ----------
    runs
        Rows of results, of one method at one gap, with the clusters either found or given.
    column
        The paper's method: "rank", "baypy", "ltm" or "bpc".

    Returns
    -------
    pandas.DataFrame
        For each cell: the paper's mean and bracket (``paper``, ``paper_wrong``); our mean with
        its interval (``ours``, ``low``, ``high``); and our count of runs with any error
        (``wrong`` of ``runs``).
    """
    check_choice("column", column, PAPER_METHODS)
    if runs.duplicated(["model", "n", "seed"]).any():
        raise ValueError("runs mixes experiments. Choose one method, gap and kind of clusters.")
    errors = runs.melt(["model", "n"], list(METRICS), "metric", "error")
    by_cell = errors.groupby(["metric", "model", "n"], as_index=False)["error"]
    ours = by_cell.agg(ours="mean", wrong=np.count_nonzero, runs="size")
    paper = paper_figures()
    cells = paper[paper["method"] == column].drop(columns="method").merge(ours)
    # Only latent commission can pass 1, and only if a method splits nearly every cluster.
    low, high = wilson_interval(cells["ours"].clip(upper=1), cells["runs"])
    return cells.assign(low=low, high=np.maximum(high, cells["ours"]))
