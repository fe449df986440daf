"""What ``--json`` prints. People store it, so keys may be added but never changed."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import pandas as pd

import lcd
from lcd.latent import LatentModel

FORMAT_VERSION = 1
TABLES = ("strengths", "weights", "borrowed", "trust", "edges", "loadings")


def to_json(args: Namespace, result: Any, notes: list[str]) -> str:
    graph = result.graph
    report = {
        "version": FORMAT_VERSION,
        "lcd_version": lcd.__version__,
        "command": args.command,
        "settings": {k: v for k, v in vars(args).items() if k not in ("command", "json")},
        "n_rows": result.n_rows,
        "warnings": notes,
        "graph": {
            "nodes": graph.nodes,
            "directed_edges": graph.directed_edges,
            "undirected_edges": graph.undirected_edges,
        },
    }
    if args.command == "latent":
        for name in ("clusters", "unassigned", "n_states"):
            report[name] = dict(getattr(result, name))
        if isinstance(result, LatentModel):
            fit = asdict(result.fit) | {"poor": result.fit.poor}
            report |= {"kind": result.kind, "why": result.why}
            report["fit"] = json.loads(pd.Series(fit).to_json(double_precision=6))
    else:
        report["score"] = round(result.score, 6)
    for name in TABLES:
        if (table := getattr(result, name, None)) is not None:
            orient = "records" if name in ("strengths", "edges") else "index"
            report[name] = json.loads(table.to_json(orient=orient, double_precision=6))
    return json.dumps(report, indent=2, default=str)
