"""Write student copies of the chapters: no solutions, no outputs, and room for each answer.

python -m tools.handouts _build/handouts
"""

import sys
from pathlib import Path

import nbformat

from tools.downloads import unlinked

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"


def student_copy(notebook):
    cells, in_solution = [], False
    for cell in notebook.cells:
        was_in_solution, in_solution = in_solution, "solution" in cell.metadata.get("tags", ())
        if not in_solution:
            cells.append(cell)
        elif not was_in_solution:
            cells.append(nbformat.v4.new_code_cell("# Your answer here.", id=cell.id))
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    notebook.cells = cells
    return unlinked(notebook)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        nbformat.write(student_copy(nbformat.read(path, 4)), folder / path.name)
    print(f"The student copies are in {folder}")
