"""Version 2 of the saved format: each type that a file may hold, with each of its keys.

The names in quotes are the format. The classes and attributes behind them may be renamed at
will, by mending the entry: ``as_attributes(Step, "x y", gain="rise")`` would store the
attributes ``x`` and ``y`` under their own names, and ``rise`` under the old key ``gain``.
A change to a released key needs a new version, and a migration like :mod:`lcd.storage.v1`.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from itertools import permutations
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tensorly.cp_tensor import CPTensor

from lcd.data import Table
from lcd.data.numbers import Bin, Range
from lcd.experiments.baselines import BaselineResult
from lcd.graphs import Graph, GraphComparison, Network, PCResult, greedy, pc_algorithm
from lcd.graphs.knowledge import Knowledge
from lcd.latent import (
    ClusterResult,
    Comparison,
    Effect,
    FitMeasures,
    GroupComparison,
    LatentClasses,
    LatentModel,
    LatentResult,
    RankTestResult,
    Stability,
    StructureResult,
    TraitModel,
)
from lcd.latent.classes.fitted import FittedClasses
from lcd.latent.kind import Intervention
from lcd.latent.ordinal import Ordinal
from lcd.latent.pairs import Pairs
from lcd.latent.results.effect import Candidate
from lcd.latent.results.fit import Diagnostics
from lcd.latent.settings import Settings
from lcd.latent.structure.assumed import Assumed
from lcd.latent.traits.estimates import Estimates
from lcd.latent.traits.fitted import FittedTraits
from lcd.latent.traits.fitting import Traits
from lcd.latent.traits.ram import A, Ram, S
from lcd.network.conditionals import FreeTable, Logistic
from lcd.network.fitting import Fit
from lcd.result import Record
from lcd.scoring import GESResult, KTLResult, TransferResult
from lcd.storage.without_rows import Outline, SavedOrdinal, SavedPairs

Parts = dict[str, Any]  # an object's stored keys, each with its value


class Entry(NamedTuple):
    """How an object of a class is taken apart, and put together again."""

    cls: type
    write: Callable[[Any], Parts]
    read: Callable[[Parts], object]


def as_attributes(
    cls: type,
    keys: str,
    cached: str = "",
    worked_out: Mapping[str, Callable[[Any], object]] | None = None,
    **renamed: str,
) -> Entry:
    """The entry of a class whose constructor takes the attributes that are stored.

    No row is ever written, so what needs the rows is stored ready: the ``cached`` properties,
    and the keys that are ``worked_out`` by a function as the object is saved.
    """
    attributes = {key: key for key in keys.split()} | renamed
    getters: dict[str, Callable] = {key: attrgetter(key) for key in cached.split()}
    getters |= {key: attrgetter(name) for key, name in attributes.items()}
    getters |= worked_out or {}

    def write(value: object) -> Parts:
        return {key: get(value) for key, get in getters.items()}

    def read(parts: Parts) -> object:
        value = cls(**{name: parts[key] for key, name in attributes.items()})
        for key in cached.split():
            vars(value)[key] = parts[key]
        return value

    return Entry(cls, write, read)


def _from_rows(cls: type, saved: type, keys: str) -> Entry:
    """The entry of a class that is built from rows, and so comes back as ``saved``."""
    return as_attributes(saved, keys)._replace(cls=cls)


# Searches for a graph among the columns.


def _search(cls: type, keys: str = "") -> Entry:
    keys += " graph dag score steps n_rows equivalent_sample_size table strengths missing"
    return as_attributes(cls, keys, worked_out={"network": _network}, network="_network")


def _network(result: GESResult) -> Network | None:
    try:
        return result.to_network()
    except ValueError:  # a table past the limit, which the original could not give either
        return None


class _Masks(NamedTuple):
    """Arcs as a file has them: bit x of ``into[y]`` says whether node x points at node y."""

    into: list[int]


def _masks(arcs: Collection[tuple], nodes: Sequence[Hashable]) -> list[int]:
    bits = {node: 1 << x for x, node in enumerate(nodes)}
    into = dict.fromkeys(nodes, 0)
    for x, y in arcs:
        into[y] += bits[x]
    return list(into.values())


def _arcs(masks: list[int], nodes: Sequence[Hashable]) -> frozenset[tuple]:
    arcs = []
    for y, mask in zip(nodes, masks, strict=True):
        arcs += [(nodes[x], y) for x in range(mask.bit_length()) if mask >> x & 1]
    return frozenset(arcs)


def _write_knowledge(knowledge: Knowledge) -> Parts:
    allowed = set(permutations(knowledge.nodes, 2)) - knowledge.forbidden
    return {"nodes": knowledge.nodes, "allowed_parents": _masks(allowed, knowledge.nodes)}


def _read_knowledge(parts: Parts) -> Knowledge:
    nodes = parts["nodes"]
    allowed = _arcs(parts["allowed_parents"], nodes)
    return Knowledge(nodes, forbidden=set(permutations(nodes, 2)) - allowed)


_STEP = as_attributes(greedy.Step, "operator x y subset gain score knowledge", cpdag="arcs")


def _write_step(step: greedy.Step) -> Parts:
    return {**_STEP.write(step), "cpdag": _Masks(_masks(step.arcs, step.knowledge.nodes))}


def _read_step(parts: Parts) -> object:
    return _STEP.read({**parts, "cpdag": _arcs(parts["cpdag"].into, parts["knowledge"].nodes)})


# Latent models.

_LATENT_KEYS = "clusters unassigned n_states graph n_rows links table settings"


def _model(cls: type[LatentModel]) -> Entry:
    return as_attributes(
        cls,
        f"{_LATENT_KEYS} kind why edges independences fitted kept inflation open_graphs "
        "ruled_out required sources off_scale notes other_levels",
        cached="saturated diagnostics",
        worked_out={"diagnostics": lambda model: model.diagnostics.of(model.used_columns)},
    )


def _write_ram(ram: Ram) -> Parts:
    return {
        "n_columns": ram.n_columns,
        "paths": ram.entries[A],
        "covariances": ram.entries[S],
        "free_paths": ram.free[A],
        "free_covariances": ram.free[S],
    }


def _read_ram(parts: Parts) -> Ram:
    entries = np.array([parts["paths"], parts["covariances"]])
    free = np.array([parts["free_paths"], parts["free_covariances"]])
    return Ram(parts["n_columns"], entries, free)


def _with_covariance(cls: type, keys: str, covariance: Callable[[Any], object]) -> Entry:
    """The entry of a fit, with the covariance that its rows give."""
    worked_out = {"covariance": covariance}
    return as_attributes(cls, keys, worked_out=worked_out, covariance="saved_covariance")


# The types of pandas. A column is its values and the name of its dtype.

Column = tuple[Sequence[Hashable] | np.ndarray, str]


def _write_column(values: pd.Series | pd.Index) -> Column:
    if values.dtype == np.float64:  # as an array, which is shorter than a text for each
        return values.to_numpy(), "float64"
    return values.tolist(), str(values.dtype)


def _read_column(column: Column) -> pd.Series:
    values, dtype = column
    if dtype == "str":  # which an older pandas would take for NumPy's
        return pd.Series(values, dtype=pd.Index([""]).dtype)
    return pd.Series(values, dtype=dtype)


def _write_index(index: pd.Index) -> Parts:
    return {"labels": _write_column(index), "names": list(index.names)}


def _read_index(parts: Parts) -> pd.Index:
    names = parts["names"]
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(parts["labels"][0], names=names)
    labels = _read_column(parts["labels"])
    return pd.Index(labels, labels.dtype).set_names(names)


def _write_series(series: pd.Series) -> Parts:
    return {"values": _write_column(series), "index": series.index, "name": series.name}


def _read_series(parts: Parts) -> pd.Series:
    return pd.Series(_read_column(parts["values"]).set_axis(parts["index"]), name=parts["name"])


def _write_frame(frame: pd.DataFrame) -> Parts:
    values = [_write_column(column) for _, column in frame.items()]
    return {"values": values, "index": frame.index, "columns": frame.columns}


def _read_frame(parts: Parts) -> pd.DataFrame:
    by_position = {j: _read_column(column) for j, column in enumerate(parts["values"])}
    frame = pd.DataFrame(by_position, pd.RangeIndex(len(parts["index"])))
    return frame.set_axis(parts["index"]).set_axis(parts["columns"], axis=1)


def build(name: str, parts: Parts) -> object:
    """The object that is stored as these parts, under the type ``name``."""
    return ENTRIES[name].read(parts)


ENTRIES: dict[str, Entry] = {
    "Record": as_attributes(
        Record, "call version settings questions n_given warnings codebook"
    ),
    # Data
    "Table": _from_rows(
        Table, Outline, "names labels n_rows total weighted degrees_of_freedom"
    ),
    "Bin": as_attributes(Bin, "low high median"),
    "Range": as_attributes(Range, "low high median"),
    # Graphs
    "Graph": as_attributes(Graph, "nodes directed_edges undirected_edges latents"),
    "GraphComparison": as_attributes(
        GraphComparison, "found expected agreed undecided reversed extra missing"
    ),
    "Network": as_attributes(Network, "parents tables labels"),
    "PCResult": as_attributes(PCResult, "graph separating_sets conflicts steps"),
    "PCStep": as_attributes(pc_algorithm.Step, "description graph"),
    "Step": Entry(greedy.Step, _write_step, _read_step),
    "Knowledge": Entry(Knowledge, _write_knowledge, _read_knowledge),
    "BitGraph": as_attributes(_Masks, "into"),
    # Scoring
    "GESResult": _search(GESResult),
    "KTLResult": _search(KTLResult, "weights source_rows sources"),
    "TransferResult": _search(
        TransferResult,
        "trust fidelity origins borrowed edge_prior target_graph source_graphs source_rows "
        "sources",
    ),
    # The tensor rank method
    "RankTestResult": as_attributes(
        RankTestResult,
        "columns rank statistic df p_value log_likelihood converged decomposition labels "
        "n_bootstrap method n_rows",
    ),
    "ClusterResult": as_attributes(
        ClusterResult, "clusters unassigned n_states triples level n_rows"
    ),
    "StructureResult": as_attributes(
        StructureResult,
        "graph separating_sets conflicts steps clusters indicators n_states level n_rows",
    ),
    "BaselineResult": as_attributes(BaselineResult, "clusters graph unassigned n_rows"),
    # Latent models, and what they answer
    "Settings": as_attributes(
        Settings,
        "method n_states n_latents clusters kind pure hierarchy assumed missing order "
        "keep_straight_liners seed links",
    ),
    "Assumed": as_attributes(Assumed, "observed required forbidden tiers graph confounded"),
    "LatentResult": as_attributes(LatentResult, _LATENT_KEYS),
    "LatentModel": _model(LatentModel),
    "TraitModel": _model(TraitModel),
    "FittedClasses": _with_covariance(
        FittedClasses,
        "fit nodes rows",
        lambda fitted: fitted.errors.covariance if fitted.nodes else None,
    ),
    "FittedTraits": as_attributes(FittedTraits, "estimates nodes log_likelihood heywood"),
    "Diagnostics": as_attributes(Diagnostics, "fit pairs associations"),
    "FitMeasures": as_attributes(
        FitMeasures,
        "log_likelihood n_parameters bic dispersion explained certainty converged "
        "srmr rmsea cfi",
    ),
    "Effect": as_attributes(
        Effect,
        "cause outcome association candidates reach graph_given n_rows unsure high_ends "
        "by_paths",
    ),
    "Candidate": as_attributes(Candidate, "parents children intervention"),
    "Intervention": as_attributes(
        Intervention, "chances covariance partial_correlation slopes"
    ),
    "Comparison": as_attributes(
        Comparison, "table preferred likelihood_ratio df p_value refused n_rows graphs"
    ),
    "Stability": as_attributes(
        Stability, "together edges n_latents n_resamples n_rows n_failed links"
    ),
    # Groups
    "GroupComparison": as_attributes(
        GroupComparison,
        "by groups kind clusters unassigned differing invariance incomparable distributions "
        "differences tables unknown inflation fits "
        "graph edges n_rows high_ends off_scale",
    ),
    # Classes
    "LatentClasses": as_attributes(
        LatentClasses,
        "n_classes log_likelihood n_parameters comparison priors tables identified converged "
        "n_rows table parameters unknown constant missing",
        cached="errors",
    ),
    "Fit": as_attributes(Fit, "network log_likelihood n_parameters converged conditionals"),
    "FreeTable": as_attributes(FreeTable, ""),
    "Logistic": as_attributes(Logistic, "features"),
    # Traits
    "Traits": as_attributes(Traits, "ordinal labels ram converged by_value"),
    "Ram": Entry(Ram, _write_ram, _read_ram),
    "Estimates": _with_covariance(Estimates, "traits", lambda estimates: estimates.covariance),
    # Pairs of columns
    "Ordinal": _from_rows(Ordinal, SavedOrdinal, "orders thresholds attenuation matrix pairs"),
    "Pairs": _from_rows(Pairs, SavedPairs, "table n together"),
    # Other libraries
    "CPTensor": Entry(
        CPTensor,
        write=lambda tensor: {"cp_tensor": (tensor.weights, tensor.factors)},
        read=lambda parts: CPTensor(parts["cp_tensor"]),
    ),
    "Interval": as_attributes(pd.Interval, "left right closed"),
    "Period": as_attributes(
        pd.Period, "ordinal freq", worked_out={"freq": attrgetter("freqstr")}
    ),
    "Index": Entry(pd.Index, _write_index, _read_index),
    "Series": Entry(pd.Series, _write_series, _read_series),
    "DataFrame": Entry(pd.DataFrame, _write_frame, _read_frame),
}
