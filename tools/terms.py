"""The book's terms: what the chapters set in bold, and the glossary's entry for each."""

import re
import unicodedata
from functools import cache
from pathlib import Path

GLOSSARY = Path(__file__).parent.parent / "book/glossary.md"
BOX = re.compile(r"Definition|Theorem|Proposition|Assumption|Algorithm|Proof|Note|Warning")


def slug(words):
    return re.sub(r"\W+", "-", unicodedata.normalize("NFKC", words).lower()).strip("-")


def _stem(words):
    """The same for a term's singular and its plural."""
    return re.sub(r"(ies|y|(?<=ss)es|(?<!s)s)\b", "", slug(words))


@cache
def entries():
    """Each entry's head, and the page that it links to. A head lists names, with commas."""
    found = re.findall(r"^(.+)\n: .*\]\((\S+)\)\.$", GLOSSARY.read_text("utf-8"), re.MULTILINE)
    return {head: Path(link).stem for head, link in found}


@cache
def _heads():
    return {_stem(name): head for head in entries() for name in head.split(", ")}


def distinct_names(head):
    """An entry's names, less those that would stand beside the first in an index."""
    first, *others = head.split(", ")
    return [first, *(name for name in others if name[:2] != first[:2])]


def anchor(head):
    return "term-" + slug(head.split(", ")[0])


def is_known(term):
    return _stem(term) in _heads()


def defined_by(bold):
    """The heads of the entries that some bold text defines. A KeyError names a stranger.

    The label of a box, such as "Definition (BDeu).", defines what it names. Any other bold text
    that ends in a full stop is a sentence, and the rest are terms.
    """
    bold = " ".join(bold.split())
    if BOX.match(bold) and bold.endswith("."):
        names = re.split(r", | and ", bold.partition("(")[2].removesuffix(")."))
        return [_heads()[_stem(name)] for name in names if is_known(name)]
    if bold.endswith("."):
        return []
    if not is_known(bold):
        raise KeyError(f"{bold!r} is in bold, and not in the glossary")
    return [_heads()[_stem(bold)]]
