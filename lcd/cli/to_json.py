"""What ``--json`` prints. People store it, so keys may be added but never changed."""

import json
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

import lcd
from lcd.graphs import Graph, GraphComparison
from lcd.latent import Effect, GroupComparison, LatentClasses, LatentModel
from lcd.result import Result

FORMAT_VERSION = 1
#: The members that go out under their own names, if the result has them.
DISCOVERY = (
    "graph clusters unassigned n_states observed links kind why orders high_ends off_scale "
    "inflation edges independences parameters loadings r_squared "
    "score strengths origins weights borrowed trust fidelity"
)
CLASSES = "n_classes log_likelihood n_parameters identified converged"
GROUPS = (
    "by kind clusters unassigned differing incomparable high_ends off_scale unknown inflation "
    "graph distributions differences"
)
EFFECT = "cause outcome identified adjustment unsure high_ends graph_given slopes"
COMPARISON = "preferred likelihood_ratio df p_value table refused"
EXPECTED = "agreed undecided reversed extra missing shd f1"
#: These tables are an object by the rows' names. Any other is a record for each row.
BY_NAME = {
    "weights",
    "borrowed",
    "trust",
    "fidelity",
    "loadings",
    "r_squared",
    "slopes",
    "table",
}

Json = dict[str, Any]


def to_json(args: Namespace, results: list[Result], notes: list[str]) -> str:
    result, *answers = results
    report: Json = {
        "version": FORMAT_VERSION,
        "lcd_version": lcd.__version__,
        "command": args.command,
        "settings": {k: v for k, v in vars(args).items() if k not in ("command", "json")},
        **_members(result, "n_rows"),
        "warnings": notes,
        "questions": result.record.questions,
        **_result(result),
    }
    for answer in answers:
        if isinstance(answer, Effect):
            report.setdefault("effects", []).append(_effect(answer))
        elif isinstance(answer, GraphComparison):
            report["expected"] = _members(answer, EXPECTED)
        else:
            report["comparison"] = _members(answer, COMPARISON)
    return json.dumps(report, indent=2, default=_plain)


def _result(result: Result) -> Json:
    if isinstance(result, LatentClasses):
        priors = pd.DataFrame({"share": result.priors, "standard_error": result.prior_errors})
        tables = {"chance": result.tables, "standard_error": result.standard_errors}
        return _members(result, CLASSES) | {
            "comparison": result.comparison.reset_index(),
            "priors": priors.reset_index(),
            "tables": _cells(tables, ["column", "category", "class"]),
        }
    if isinstance(result, GroupComparison):
        return _members(result, GROUPS) | {
            "groups": [{"group": label, "n_rows": n} for label, n in result.groups.items()],
            "invariance": result.invariance.reset_index(),
            "group_edges": result.edges,
        }
    report = _members(result, DISCOVERY)
    if isinstance(result, LatentModel):
        report["fit"] = _plain(
            pd.Series(asdict(result.fit) | {"poor": result.fit.poor}), "index"
        )
        report["levels"] = list(result.levels.values())
        report["confounded"] = list(result.confounded)
        report["sources"] = result.sources
    return {key: value for key, value in report.items() if value is not None}


def _effect(effect: Effect) -> Json:
    return _members(effect, EFFECT) | {
        "chances": _chances(effect),
        "robustness": _members(effect.robustness, "measure value"),
        "possible": [_effect(one) for one in effect.possible if one is not effect],
        "cases": {arrows: _chances(one) for arrows, one in effect.cases.items()},
    }


def _chances(effect: Effect) -> pd.DataFrame:
    tables = {"estimate": effect.estimates, **_members(effect, "lower upper association")}
    return _cells(tables, ["cause", "outcome"])


def _members(owner: object, names: str) -> Json:
    """The members with these names, which spaces part, and None for any that it lacks."""
    members = {name: getattr(owner, name, None) for name in names.split()}
    for name in BY_NAME.intersection(members):
        members[name] = _plain(members[name], "index")
    return members


def _cells(tables: dict[str, pd.DataFrame], axes: list[str]) -> pd.DataFrame:
    """A row for each cell of some tables that have the same rows and columns."""
    cells = pd.DataFrame({key: table.stack(future_stack=True) for key, table in tables.items()})
    return cells.rename_axis(axes).reset_index()


def _plain(value: object, orient: str = "records") -> object:
    """What JSON has in place of a table, a graph, a read-only dict, or a bin."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return json.loads(value.to_json(orient=orient, double_precision=6, default_handler=str))
    if isinstance(value, Graph):
        return _members(value, "nodes directed_edges undirected_edges")
    if isinstance(value, Mapping):
        return dict(value)
    return None if value is None else str(value)
