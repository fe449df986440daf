"""What a label says of its own place on a scale: by its number, or by common English words."""

import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from lcd.data.labels import as_number, spelling

# An answer's lean is its degree, turned negative by any of these words.
_NEGATIVE = re.compile(
    r"no|not|non|none|nothing|never|nobody|rare(ly)?|seldom|hardly|scarcely|false|absent"
    r"|bad(ly)?|poor(ly)?|terrible|awful|worse|worst|low(er|est)?|less|least|below|weak"
    r"|oppos.*|against|difficult|hard|negative|decreased?|(dis|un)[a-z]{4,}|\w+n't"
    r"|in(accurate|correct|adequate|effective|frequent).*"
)
_PLAIN = 2.0  # the degree of a word that nothing strengthens or softens
_DEGREES = {
    0.0: "neither neutral undecided uncertain unsure same",
    0.5: "little slight slightly occasionally mild mildly fair yearly",
    1.0: "somewhat some sometimes several tend rather partly average medium middle maybe "
    "month monthly",
    1.5: "moderate moderately fairly half probably",
    2.5: "quite mostly usually most much lot severe week weekly",
    3.0: "very strongly highly definitely great day daily",
    4.0: "extremely extreme completely totally entirely all always never none "
    "excellent terrible",
}
_DEGREE_OF = {word: degree for degree, words in _DEGREES.items() for word in words.split()}
_POSITIVE = re.compile(r"yes|true|agree|satisfied|likely|important|good|high|often|frequently")

_NO_ANSWER = re.compile(
    r"(i |i'd )?((would )?(prefer|rather|choose) not( to)?( \w+)?"
    r"|(don'?t|do not) (know|remember|(want|wish) to \w+)|(can'?t|cannot) (say|choose|tell)"
    r"|not (sure|applicable|answered|asked|stated)|(does not|doesn'?t) apply|unsure|unknown"
    r"|no (answer|opinion|response|idea)|refus(ed|al)|declined?( to \w+)?|skipped|dk)"
)
_NO_VALUE = re.compile(r"#?n/a|#[a-z/0]+[!?]|n\.a\.|nan?|<na>|null|missing|[.?]|--?")

_NUMBER = r"(?:(?<![\w.])(?<!\d )-)?\d+(?:\.\d+)?"
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?<!\b0)[,.' ](?=\d{3}(?!\d))")
_CODED = re.compile(rf"\(?({_NUMBER}) ?(?:[=:.)]|-| \() ?[^\W\d]\D*|\D+ \(({_NUMBER})\)")
_BELOW = re.compile(r"[<≤]|\b(under|less|fewer|below|up|younger)\b")
_ABOVE = re.compile(r"[>≥+]|\b(over|more|above|plus|older|greater)\b")
_FILLERS = re.compile(r"\b(to|or|and|than|but|between|from|at|least|old|a)\b")
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}
_MINUTES = {"min": 1, "minute": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_830}
_UNITS = _MULTIPLES | _MINUTES | {"year": 525_960}


class Band(NamedTuple):
    """A label such as "under 18" or "2 to 3 times a week"."""

    place: tuple[float, float]  # its first number, and what breaks a tie
    words: frozenset[str]  # those that say what is counted


def lean(label: Hashable) -> float | None:
    """How far a common wording leans to the high end, from -4 to 4. None if it is not one.

    Examples
    --------
    >>> sorted(["Agree", "Neutral", "Strongly disagree", "Disagree"], key=lean)
    ['Strongly disagree', 'Disagree', 'Neutral', 'Agree']
    """
    words = re.findall(r"[\w']+", _text(label))
    degrees = [_DEGREE_OF[word] for word in words if word in _DEGREE_OF]
    negative = any(map(_NEGATIVE.fullmatch, words))
    if not (degrees or negative or any(map(_POSITIVE.fullmatch, words))):
        return None
    degree = degrees[0] if degrees else _PLAIN
    if "almost" in words or "nearly" in words:
        degree -= 0.25
    return -degree if negative else degree


def by_wording(labels: Sequence[Hashable]) -> list[Hashable]:
    """The labels as their wording leans. Those that it cannot tell apart stay as they are."""
    leans = {label: found for label in labels if (found := lean(label)) is not None}
    return sorted(labels, key=lambda label: leans.get(label, _PLAIN))


def declines(label: Hashable) -> bool:
    """Whether a label is a common way of not answering, such as "Don't know / Refused"."""
    text = re.sub(r"^[^a-z]+|[^a-z]+$", "", _text(label))
    parts = re.split(r" ?[/,] ?| or ", text)
    return bool(_NO_VALUE.fullmatch(_text(label))) or any(map(_NO_ANSWER.fullmatch, parts))


def number_in(label: Hashable) -> float | None:
    """The number that a label is, or that it carries as in "1 = never" or "never (1)"."""
    if coded := _CODED.fullmatch(_text(label)):
        return float(coded[1] or coded[2])
    return as_number(label)


def by_number(labels: Sequence[Hashable]) -> list[Hashable] | None:
    """The labels in the order of their numbers, or None if those do not give one.

    They do if they all count the same thing. A word such as "None" may stand at either end.

    Examples
    --------
    >>> by_number(["$10,000 to $49,999", "$50k+", "None", "Under $10,000"])
    ['None', 'Under $10,000', '$10,000 to $49,999', '$50k+']
    """
    places, counted = {}, set()
    for label in labels:
        if band := band_of(label):
            places[label] = band.place
            counted.add(band.words)
        elif leaning := lean(label):
            places[label] = (math.copysign(math.inf, leaning), 0)
    all_apart = len(set(places.values())) == len(labels)
    if not counted or not all_apart or len(counted - {frozenset()}) > 1:
        return None
    return sorted(labels, key=places.__getitem__)


def band_of(label: Hashable) -> Band | None:
    """What a label says in numbers, if it has any."""
    if (code := number_in(label)) is not None:  # a measurement's Range is a number too
        return Band((code, 0), frozenset())
    text = _THOUSANDS_MARK.sub("", _text(label)).replace(",", ".")
    numbers = re.findall(_NUMBER, text)
    if not numbers:
        return None
    # In "1 to 2 years" the unit of the first number comes after the second.
    after_numbers = re.findall(r"\d\+? ?([a-z]+?)s?\b", text)
    units = [_UNITS[word] for word in after_numbers if word in _UNITS] or [1]
    if len(units) < len(numbers) and float(numbers[0]) > float(numbers[-1]):
        units = [1]  # but not in "500 to 1k"
    if len(numbers) > 1:
        side = 0.5
    elif _BELOW.search(text):
        side = -1
    else:
        side = 1 if _ABOVE.search(text) else 0
    rest = _FILLERS.sub(" ", _ABOVE.sub(" ", _BELOW.sub(" ", text)))
    singular = {word.removesuffix("s") for word in re.findall(r"[^\W\d]+", rest)}
    counted = singular - (_UNITS.keys() & after_numbers)
    return Band((float(numbers[0]) * units[0], side), frozenset(counted))


def _text(label: Hashable) -> str:
    return str(spelling(label))
