"""What a summary, a figure and a report call the parts of each kind of model."""

from typing import NamedTuple

from lcd.latent.constants import MAX_STATES


class Words(NamedTuple):
    latents: str  # follows "3 hidden causes"
    states: tuple[str, ...]
    state_title: str
    states_explained: str
    sizes: str  # of edges
    on_edges: str  # of a diagram
    sizes_explained: str
    sizes_in_groups: str
    is_signed: bool
    cut_offs: str  # of the fit
    method: str
    in_groups: str  # what is compared


WORDS = {
    "classes": Words(
        latents=", each of which sorts people into a few states",
        states=tuple(f"state {state}" for state in range(MAX_STATES)),
        state_title="{state} ({share:.0%})",
        states_explained="A state is a class of people who answer alike. A higher state gives "
        "higher answers to most columns. The tables show each state's commonest answer, with "
        "its chance.",
        sizes="shifts in chances",
        on_edges="Numbers are shifts in chances.",
        sizes_explained="An edge's size is the most that a change of the cause's state shifts "
        "the chances of the effect's states, with the other causes held fixed. It runs from 0 "
        "to 1, and has no sign.",
        sizes_in_groups="A size is the most that the cause shifts the effect's chances.",
        is_signed=False,
        in_groups="Each number is the share of a group's people who are in a state.",
        cut_offs="A good fit explains 95% or more.",
        method="The hidden causes are discrete, and were fitted by maximum likelihood with "
        "EM (Dempster et al. 1977).",
    ),
    "traits": Words(
        latents=", each a continuous trait",
        states=("low third", "middle third", "high third"),
        state_title="{state}",
        states_explained="A trait is a quantity of which people have more or less. The tables "
        "show the commonest answer, with its chance, in each third of the people.",
        sizes="path coefficients",
        on_edges="Numbers on arrows are path coefficients,\nand on lines partial correlations.",
        sizes_explained="An arrow's size is its path coefficient: how many standard deviations "
        "the effect moves when the cause rises by one, with its other causes held fixed. An "
        "edge with no direction has a partial correlation instead. Both are free of "
        "measurement error.",
        sizes_in_groups="A size is a partial correlation, free of measurement error.",
        is_signed=True,
        in_groups="A group's mean and spread (sd) are in standard deviations of everybody.",
        cut_offs="A good fit has RMSEA under 0.06, SRMR under 0.08 and CFI over 0.95 (Hu and "
        "Bentler 1999).",
        method="The hidden causes are normal traits behind ordered answers, fitted to the "
        "columns' polychoric correlations by diagonally weighted least squares (Muthén 1984). "
        "Missing answers are taken as missing at random, given the row's other answers.",
    ),
}
