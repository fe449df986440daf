"""Files in version 1 of the saved format, which differs from version 2 as told here."""

import math

import numpy as np

from lcd.latent.kind import Intervention
from lcd.latent.results.effect import Candidate
from lcd.latent.results.fit import Diagnostics
from lcd.latent.settings import Settings
from lcd.latent.structure.assumed import Assumed
from lcd.latent.traits.fitted import FittedTraits
from lcd.network.covariance import Z
from lcd.storage.v1_traits import StoredTraits
from lcd.storage.v2 import ENTRIES, Parts

#: The keys that a file of version 1 may lack, by type, with what their absence means.
ADDED: dict[str, Parts] = {
    "Record": {"codebook": {}},
    "GESResult": {"missing": ()},
    "KTLResult": {"missing": ()},
    "TransferResult": {"missing": ()},
    "LatentModel": {"off_scale": {}, "other_levels": None},
    "TraitModel": {"off_scale": {}, "other_levels": None},
    "Comparison": {"graphs": ()},
    "Effect": {"high_ends": {}, "by_paths": False},
    "GroupComparison": {
        "high_ends": {},
        "off_scale": {},
        "tables": {},
        "unknown": (),
        "fits": {},
        "inflation": 1.0,
    },
}
#: A note was stored as its own text.
NOTES = {
    "note: the data point to a second parent or a link at {}. Try pure=False.": "impure",
    "note: one hidden parent could replace the edges among {}. Try hierarchy=True.": "hidden",
    "note: the data cannot tell a hidden parent of {} from the edges among them.": "tie",
}


def build(name: str, parts: Parts) -> object:
    """Today's object from the parts that version 1 stored for the type ``name``.

    Some of its keys began with an underscore, which version 2 leaves off.
    """
    parts = ADDED.get(name, {}) | {key.removeprefix("_"): part for key, part in parts.items()}
    if name == "Table":
        parts |= {"weighted": parts["squares"] is not None, "degrees_of_freedom": math.inf}
    if name in ("LatentResult", "LatentModel", "TraitModel"):
        parts["settings"] = _settings(parts["settings"])
    if name in ("LatentModel", "TraitModel"):
        parts |= _model(name, parts)
    if name == "Traits":  # which its model converts, together with its covariance
        return StoredTraits(**parts)
    if name == "Effect":
        parts |= {"candidates": _candidates(parts), "reach": Z, "graph_given": True}
    if name == "GroupComparison":  # the differences' intervals, and the edges' doubt, are lost
        parts["differences"] = parts["distributions"].iloc[:0]
        chances = dict.fromkeys(["strength", "forward", "backward", "undirected"], math.nan)
        parts["edges"] = parts["edges"].assign(**chances)
    return ENTRIES[name].read(parts)


def _settings(stored: Parts) -> Settings:
    """One dict held the arguments that were given."""
    known = ("observed", "required", "forbidden", "tiers", "graph")
    assumed = Assumed(**{key: value for key, value in stored.items() if key in known})
    others = {key: value for key, value in stored.items() if key not in known}
    return Settings(**others, assumed=assumed)


def _model(name: str, parts: Parts) -> Parts:
    """Its intervals allowed for neither misfit nor other graphs, and they stay as they were."""
    stored = {"nodes": parts["nodes"], "covariance": parts["covariance"]}
    fitted: object
    if name == "TraitModel":
        fitted = FittedTraits(
            parts["fitted"].estimates(parts["covariance"]),
            parts["nodes"],
            parts["fit"].log_likelihood,
        )
    else:
        stored |= {"fit": parts["fitted"], "rows": parts["seen"]}
        fitted = ENTRIES["FittedClasses"].read(stored)
    try:
        given = parts["settings"].assumed.given_edges(parts["graph"])
    except ValueError:  # the latents have been renamed since the knowledge was given
        given = set()
    edges = parts["edges"]
    pairs = map(frozenset, zip(edges.source, edges.target, strict=True))
    return {
        "edges": edges.assign(assumed=np.array([pair in given for pair in pairs], bool)),
        "fitted": fitted,
        "saturated": fitted,
        "kept": parts["seen"],
        "inflation": 1.0,
        "open_graphs": (),
        "ruled_out": (),
        "required": tuple((a, b) for a, b in parts["settings"].assumed.required),
        "notes": [(NOTES[text], names) for text, names in parts["notes"]],
        "diagnostics": Diagnostics(parts["fit"], parts["misfit"], parts["associations"]),
    }


def _candidates(parts: Parts) -> tuple[Candidate, ...]:
    """An effect held its own table, or else the effects that were possible."""
    if parts["others"]:
        return tuple(effect.candidates[0] for effect in parts["others"])
    intervention = Intervention(parts["estimates"].to_numpy(), parts["covariance"])
    return (Candidate(parts["adjustment"], (), intervention),)
