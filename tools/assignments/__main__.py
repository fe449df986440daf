"""Write each student's projects, or mark their answers. The teaching guide has the steps.

SECRET=words python -m tools.assignments write _build/assignments --students class.txt
python -m tools.assignments mark _build/assignments --answers handed-in
"""

import argparse
import hashlib
import hmac
import json
import os
import re
import shutil
import sys
from pathlib import Path

import jupytext
import numpy as np
import pandas as pd

from lcd.cli.score import to_csv
from tools.assignments import check
from tools.assignments.projects import PROJECTS

HERE = Path(__file__).parent
VERSION = 1  # of truth.json and of marks.csv
PUBLIC = "practice"  # the secret of the practice data, and of the trial class
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def plant(secret, student, project):
    """Without the secret, a student cannot run the generator to learn the answer."""
    digest = hmac.digest(secret.encode(), f"{student}/{project}".encode(), "sha256")
    return PROJECTS[project](np.random.default_rng(int.from_bytes(digest)))


def read_students(path):
    students = path.read_text("utf-8-sig").splitlines()
    students = [line.strip() for line in students if line.strip()]
    for student in students:
        if not re.fullmatch(r"\w[\w.@+-]{0,99}", student):
            raise ValueError(
                f"{student!r} in {path} cannot name a folder. Give one identifier to a line, "
                "made of letters, digits and . @ + - _"
            )
    if not students or len({student.lower() for student in students}) < len(students):
        raise ValueError(f"{path} must list one or more students, each of them once.")
    return students


def save(tables, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def write(folder, students, secret):
    path = folder / "instructor" / "truth.json"
    trial, own = (hashlib.sha256(x.encode()).hexdigest() for x in (PUBLIC, secret))
    old = json.loads(path.read_bytes()) if path.exists() else {"secret_sha256": trial}
    if old["secret_sha256"] not in (trial, own):
        raise ValueError(f"{folder} has a class with another secret. Choose another FOLDER.")
    truth = old.get("students", {})
    if old["secret_sha256"] != own:  # the trial class gives way to the real one
        for student in truth:
            shutil.rmtree(folder / "students" / student, ignore_errors=True)
        truth = {}
    practice = {project: plant(PUBLIC, "", project) for project in PROJECTS}
    for student in students:
        home, truth[student] = folder / "students" / student, {}
        for project, (tables, answer) in practice.items():
            save(tables, home / "practice" / project)
            (home / "practice" / project / "truth.json").write_text(
                json.dumps(answer, indent=1)
            )
            tables, truth[student][project] = plant(secret, student, project)
            save(tables, home / "data" / project)
            parts = [HERE / "briefs" / f"{name}.md" for name in (project, "ending")]
            text = "\n".join(part.read_text("utf-8") for part in parts)
            starter = jupytext.reads(text.replace("PROJECT", project), "md")
            starter.metadata = {"kernelspec": KERNEL}
            jupytext.write(starter, home / f"{project}.ipynb")
        shutil.copy(HERE / "check.py", home)
    path.parent.mkdir(exist_ok=True)
    stored = {"version": VERSION, "secret_sha256": own, "students": truth}
    path.write_text(json.dumps(stored, indent=1))
    print(f"Give each student their own folder from {folder / 'students'}. Keep {path}.")


def marks(truth_file, answers):
    """A row for each student and project. No answer, however bad, stops the others."""
    stored, rows = json.loads(truth_file.read_bytes()), []
    if stored["version"] != VERSION:
        raise ValueError(f"{truth_file} is from a later release. Mark with that one.")
    folders = {path.name.lower(): path for path in sorted(answers.iterdir())}
    for student, truths in stored["students"].items():
        home = folders.pop(student.lower(), answers / student)
        home = home / "answers" if (home / "answers").is_dir() else home
        for project, truth in truths.items():
            try:
                points, reasons = check.mark(
                    project, check.read(home / f"{project}.json"), truth
                )
            except ValueError as error:
                points, reasons = 0.0, [str(error)]
            rows.append((student, project, points, 20, "; ".join(reasons), VERSION))
    for name, path in folders.items():
        if not name.startswith("."):
            rows.append((path.name, "", "", "", "not the folder of a listed student", VERSION))
    return pd.DataFrame(rows, columns=["student", "project", "mark", "of", "reason", "version"])


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tools.assignments", description=__doc__)
    parser.add_argument("action", choices=["write", "mark"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--students", type=Path, help="a text file, one identifier to a line")
    parser.add_argument("--answers", type=Path, help="a folder with a folder for each student")
    args, secret = parser.parse_args(argv), os.environ.get("SECRET")
    if args.action == "mark":
        if args.answers is None:
            raise ValueError("Name the folder of answers: make marks ANSWERS=folder")
        table = marks(args.folder / "instructor" / "truth.json", args.answers)
        (path := args.folder / "instructor" / "marks.csv").write_text(
            to_csv(table), "utf-8-sig"
        )
        print(f"The marks are in {path}")
    elif args.students is None:
        print(
            "This is a trial class. For a real one: make assignments STUDENTS=file SECRET=words"
        )
        write(args.folder, ["student1", "student2"], PUBLIC)
    elif not secret:
        raise ValueError("Give a secret that students cannot guess: SECRET='several words'")
    else:
        write(args.folder, read_students(args.students), secret)


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
