"""The one graph that serves all the groups, and a test that an edge is alike in them."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from lcd.graphs import Graph, consistent_extension
from lcd.latent.groups.invariance import Group
from lcd.latent.groups.members import Member
from lcd.latent.structure.evidence import worth_of_edge
from lcd.latent.structure.problem import Problem
from lcd.latent.structure.tables import edge_table
from lcd.names import Name


def _worth(members: Collection[Member], x: Name, y: Name, given: Sequence[Name]) -> float:
    """The groups are separate samples, so their chi-squares add up."""
    tests = np.array([member.test(x, y, given) for member in members])  # (groups, 2)
    is_known = ~np.isnan(tests[:, 0])
    if not is_known.any():
        return math.nan
    return worth_of_edge(tests[is_known].sum(axis=0), *pooled([*compress(members, is_known)]))


def pooled(members: Collection[Member]) -> tuple[float, float]:
    """The groups' rows in all, and one inflation that discounts them as their own do."""
    n = sum(member.table.total for member in members)
    return n, n / sum(member.table.total / member.inflation for member in members)


def common_graph(
    problem: Problem, members: Mapping[Group, Member]
) -> tuple[Graph, pd.DataFrame]:
    """The graph, and every group's ``edge_table`` pair by pair, with Cochran's p-value."""
    structure = problem.structure(partial(_worth, members.values()))
    tables = {label: edge_table(structure, member) for label, member in members.items()}
    pairs = pd.concat(tables, names=["group"]).reset_index("group").assign(p_value=math.nan)
    dag = consistent_extension(structure.graph)
    for x, y in dag.directed_edges:
        given = [v for v in dag.parents(y) if v != x]
        able = [member for member in members.values() if member.has(x, y, *given)]
        is_edge = pairs.source.isin([x, y]) & pairs.target.isin([x, y])
        pairs.loc[is_edge, "p_value"] = cochran([m.association(x, y, given) for m in able])
    pair_number = pairs.groupby(["source", "target"], sort=False).ngroup()
    return structure.graph, pairs.iloc[np.argsort(pair_number.to_numpy(), stable=True)]


def cochran(estimates: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """The p-value of Cochran's (1954) test that some estimates are of one vector.

    Each estimate b comes with its covariance V. Q = Σ (b - m)' V⁻¹ (b - m), where m is their
    mean weighted by V⁻¹. Fitting m uses up one estimate's degrees of freedom.
    """
    if len(estimates) < 2:
        return math.nan
    values = np.array([value for value, _ in estimates])  # (groups, k)
    precisions = np.linalg.inv([covariance for _, covariance in estimates])  # (groups, k, k)
    mean = np.linalg.solve(precisions.sum(axis=0), np.einsum("gij,gj->i", precisions, values))
    q = np.einsum("gi,gij,gj->", values - mean, precisions, values - mean)
    return float(chdtrc(values.size - mean.size, q))
