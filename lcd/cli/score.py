"""``lcd score``: each row's classes, scores or log probability under a saved model."""

import io
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

import lcd
from lcd.cli.arguments import names_in
from lcd.cli.tables import open_table, read_missing
from lcd.data import Missing, as_number, check_known, declared, silenced, warn
from lcd.data.missing import warn_of_unmatched
from lcd.latent import LatentClasses, LatentModel, TraitModel
from lcd.latent.orders import direction_lines
from lcd.names import listing
from lcd.scoring import GESResult
from lcd.writing import write_whole

Scorer = LatentModel | LatentClasses | GESResult


def run_score(args: Namespace) -> str:
    """CSV with a line for each row of the file, in its order.

    It needs no search for stray lines, since the model refuses any answer that it never saw.
    """
    model = lcd.load(args.model)
    if not isinstance(model, Scorer) or (isinstance(model, LatentModel) and not model.clusters):
        raise ValueError(
            f"{args.model} has no fitted latents or network to score. Save a model from lcd "
            "latent, with its default method, or from lcd classes, ges or transfer."
        )
    table = open_table(args.file, args)
    keep = names_in(args.keep, table)
    check_known(keep, list(table))
    added = read_missing(args.missing or [], [table])
    warn_of_unmatched([table], added)
    # A file's names are text, though the model's may be numbers.
    rows = table.rename(columns={str(name): name for name in model.table.names})
    fitted = model.settings.missing if isinstance(model, LatentModel) else model.missing
    missing = {name: declared(name, fitted) + declared(str(name), added) for name in rows}

    scores = _scores(model, rows, missing)
    if isinstance(model, LatentModel):
        for line in direction_lines(model.high_ends):
            print(f"lcd: {line}", file=sys.stderr)
        if absent := [name for name in model.observed if name not in rows]:
            warn(f"The file has no column {listing(absent)}, so the scores do without it.")

    kept = pd.DataFrame({"row": range(1, len(table) + 1)}, table.index)
    if keep:  # as written, or the id 007 would come back as 7
        kept = open_table(args.file, args, as_text=True)[keep].convert_dtypes()
    return to_csv(pd.concat([kept, scores], axis=1))


def _scores(model: Scorer, rows: pd.DataFrame, missing: Missing) -> pd.DataFrame:
    blank = model.is_blank(rows, missing)
    with silenced():  # reading the rows again would give the same warnings
        if isinstance(model, GESResult):
            scores = model.log_probability(rows, missing=missing).to_frame()
        elif isinstance(model, TraitModel):
            scores = model.scores(rows, missing=missing)
        else:
            chances = model.posterior(rows, missing=missing)
            # The classes of latent_classes belong to no named latent.
            states = [x if isinstance(x, tuple) else ("class", x) for x in chances]
            chances.columns = [f"P({latent}={state})" for latent, state in states]
            classes = pd.DataFrame(model.classify(rows, missing=missing)).astype("Int64")
            scores = classes.join(chances)
    if blank.any():
        warn(
            f"{blank.sum():,} of the rows answer none of the model's columns, and get no score."
        )
        scores[blank] = None
    return scores.round(6)


def print_csv(text: str, path: Path | None) -> None:
    """Write or print CSV in UTF-8, whatever the console's own encoding.

    Excel knows UTF-8 only by its byte-order mark, which ASCII can do without.
    """
    encoding = "utf-8" if text.isascii() else "utf-8-sig"
    if path:
        write_whole(path, text, encoding)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8" if sys.stdout.isatty() else encoding)
    sys.stdout.write(text)


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet will take no name or text for a formula."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky and as_number(cell) is None else cell

    cells = np.frompyfunc(inert, 1, 1)(table.to_numpy(object))
    safe = pd.DataFrame(cells, columns=list(map(inert, table)))
    return safe.to_csv(index=False, lineterminator="\n")
