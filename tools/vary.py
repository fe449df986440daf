"""Change the seeds and sample sizes of the chapters, as a reader might, and run them.

    python -m tools.vary [--seed 1] [--rows 0.5] [notebooks/05-rank-condition.ipynb ...]

Each runs in an empty folder. It fails if a cell raises an error, or if no claim notices.
"""

import argparse
import ast
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient

SEEDS = {"seed", "random_state"}
SIZED = {"latent_cell", "write_wave"}  # calls that name their size
DRAWS = {"sample", "multinomial", "survey", "clinic", "draw_traits"}  # their first argument


def is_number(node):
    return isinstance(node, ast.Constant) and type(node.value) is int


def varied(source, seed, rows):
    tree = ast.parse(source)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func).rpartition(".")[2]
        seeds = [x.value for x in call.keywords if x.arg in SEEDS]
        sizes = [x.value for x in call.keywords if x.arg == "n" and name in SIZED]
        for node in filter(is_number, seeds + call.args[:1] * (name == "default_rng")):
            node.value += seed
        for node in filter(is_number, sizes + call.args[:1] * (name in DRAWS)):
            node.value = max(round(node.value * rows), min(node.value, 50))
    return ast.unparse(tree)


def run(path, seed, rows):
    """The errors of one changed chapter, and the number of its cells whose claims fail."""
    notebook = nbformat.read(path, 4)
    code = {i: cell for i, cell in enumerate(notebook.cells) if cell.cell_type == "code"}
    for cell in code.values():
        cell.source = varied(cell.source, seed, rows)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=900, allow_errors=True).execute(cwd=folder)
    outputs = [(i, output) for i, cell in code.items() for output in cell.outputs]
    errors = [f"cell {i}: {x.ename}: {x.evalue}" for i, x in outputs if "ename" in x]
    notes = len({i for i, x in outputs if "the book's own numbers" in x.get("text", "")})
    print(f"{path.name}: {notes} cells have a note", *errors, sep="\n  ", flush=True)
    return len(errors), notes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="what to add to every seed")
    parser.add_argument("--rows", type=float, default=0.5, help="the factor for every size")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    os.environ.update(LCD_PROGRESS="0", OMP_NUM_THREADS="1")
    chapters = args.chapters or sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
    with ProcessPoolExecutor(args.jobs) as pool:
        results = list(pool.map(partial(run, seed=args.seed, rows=args.rows), chapters))
    errors, notes = map(sum, zip(*results, strict=True))
    sys.exit(f"{errors} cells failed." if errors else 0 if notes else "No claim noticed.")
