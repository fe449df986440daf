"""The question that a report answers, and its paragraph of method with the works cited."""

from lcd.display.report.page import Page
from lcd.latent import Effect, LatentModel, Stability
from lcd.result import Result

CAUSAL = (
    " An arrow is a cause only if nothing outside the model lies behind two of its variables, "
    "and there is no feedback."
)
GES = "greedy equivalence search (Chickering 2002)"
RANK = "tests of the rank of contingency tensors (Chen et al. 2024)"
HIDDEN = "What hidden causes lie behind the answers, and which affects which?"
COLUMNS = "Which of the columns affect which?"
#: For each call, the question that it answers and its method.
CALLS = {
    "discover_latents": (HIDDEN, ""),
    "transfer_latents": (
        HIDDEN,
        "Clusters, measurements and edges were borrowed from related tables where these rows "
        "did not contradict them.",
    ),
    "latent_classes": (
        "Do the people fall into classes that answer alike?",
        "A latent class model (Goodman 1974) was fitted by maximum likelihood, with EM "
        "(Dempster et al. 1977) from many starts. It takes the answers to be independent "
        "within a class. Rows with gaps count for the answers that they have. Where several "
        "numbers of classes were tried, BIC (Schwarz 1978) chose.",
    ),
    "compare_groups": (
        "Do the groups differ in the hidden causes of their answers?",
        "One latent model was fitted to all the groups. Each column was tested for measuring "
        "its latent alike in all of them (Meredith 1993), by a likelihood ratio with "
        "Bonferroni's correction. The groups are compared through the columns that pass."
        + CAUSAL,
    ),
    "ges": (COLUMNS, f"The graph was found by {GES}.{CAUSAL}"),
    "transfer_ges": (
        COLUMNS,
        f"The graph was found by {GES}, under a prior from those related tables that these "
        f"rows bear out.{CAUSAL}",
    ),
    "ktl_weges": (
        COLUMNS,
        f"The graph was found by KTL-WeGES (Rodríguez López et al.), which is {GES} on these "
        f"rows' counts plus weighted counts of related tables.{CAUSAL}",
    ),
    "rank_test": ("Can one hidden cause explain these columns?", f"This is one of the {RANK}."),
    "find_clusters": ("Which columns share a hidden cause?", f"They were found by {RANK}."),
    "pc_tensor_rank": (
        "Which of the hidden causes affect which?",
        f"The graph was found by the PC algorithm (Spirtes et al. 2000), with {RANK}.{CAUSAL}",
    ),
}
BY_RANK = f"Clusters and graph were found by {RANK}, on the complete rows.{CAUSAL}"
#: What it means that one of these settings was given.
OPTIONS = {
    "bootstrap": "A bootstrap repeated the analysis on resampled rows.",
    "weights": "The rows have survey weights (Kish 1965).",
    "units": "The errors allow for sampling in units (Binder 1983).",
    "strata": "The errors allow for sampling in strata (Binder 1983).",
}
NOT_GIVEN = ("None", "()", "[]", "{}", "False", "0")
#: Each citation as the texts have it, with the work's title and place.
WORKS = {
    "Binder 1983": "On the variances of asymptotically normal estimators from complex surveys. "
    "International Statistical Review 51, 279–292.",
    "Chen et al. 2024": "Learning discrete latent variable structures with tensor rank "
    "conditions. Advances in Neural Information Processing Systems 37.",
    "Chickering 2002": "Optimal structure identification with greedy search. Journal of "
    "Machine Learning Research 3, 507–554.",
    "Dempster et al. 1977": "Maximum likelihood from incomplete data via the EM algorithm. "
    "Journal of the Royal Statistical Society B 39, 1–38.",
    "Friedman 1998": "The Bayesian structural EM algorithm. Proceedings of the 14th Conference "
    "on Uncertainty in Artificial Intelligence, 129–138.",
    "Goodman 1974": "Exploratory latent structure analysis using both identifiable and "
    "unidentifiable models. Biometrika 61, 215–231.",
    "Hu and Bentler 1999": "Cutoff criteria for fit indexes in covariance structure analysis. "
    "Structural Equation Modeling 6, 1–55.",
    "Kish 1965": "Survey Sampling. Wiley.",
    "Maathuis et al. 2009": "Estimating high-dimensional intervention effects from "
    "observational data. Annals of Statistics 37, 3133–3164.",
    "Meredith 1993": "Measurement invariance, factor analysis and factorial invariance. "
    "Psychometrika 58, 525–543.",
    "Muthén 1984": "A general structural equation model with dichotomous, ordered categorical, "
    "and continuous latent variable indicators. Psychometrika 49, 115–132.",
    "Pearl 1995": "Causal diagrams for empirical research. Biometrika 82, 669–688.",
    "Rodríguez López et al.": "Toward knowledge transfer for learning Markov equivalence "
    "classes. Instituto Nacional de Astrofísica, Óptica y Electrónica, Mexico.",
    "Schwarz 1978": "Estimating the dimension of a model. Annals of Statistics 6, 461–464.",
    "Spirtes et al. 2000": "Causation, Prediction, and Search, 2nd edition. MIT Press.",
}
EFFECTS = (
    "Effects follow from adjusting for the cause's parents (Pearl 1995), in each way that the "
    "graph may have them (Maathuis et al. 2009)."
)


def question_of(result: Result) -> str:
    if isinstance(result, Effect):
        return f"What is the effect of {result.cause} on {result.outcome}?"
    if isinstance(result, Stability):
        return "Do the findings recur when the rows are resampled?"
    question, _ = CALLS.get(result.record.call, ("What does the graph say?", ""))
    return question


def add_method(result: Result, page: Page) -> None:
    record = result.record
    if record.call not in CALLS:
        return
    given = {name: value for name, value in record.settings.items() if value not in NOT_GIVEN}
    _, *texts = CALLS[record.call]
    if isinstance(result, LatentModel):
        texts.append(_of_model(result))
    elif isinstance(result, Effect):
        texts.append(EFFECTS + CAUSAL)
    elif isinstance(result, Stability):
        texts.append("The whole discovery was repeated on rows drawn with replacement.")
    elif given.get("method") == "'tensor-rank'":
        texts.append(BY_RANK)
    if given.get("incomplete") == "'use'":
        texts.append("Any rows with gaps were used, by structural EM (Friedman 1998).")
    texts += [text for option, text in OPTIONS.items() if option in given]
    texts.append(f"The software was lcd {record.version}, through its call {record.call}.")
    page.add("Method", " ".join(texts).strip())
    text = page.sections["Fit"] + page.sections["Method"]
    page.add("References", [f"{key}: {work}" for key, work in WORKS.items() if key in text])
    page.add("Settings", {"argument": given.keys(), "value": given.values()})


def _of_model(model: LatentModel) -> str:
    clusters = "given" if model.settings.clusters else "found from the data"
    graph = f"found by {GES}" if model.settings.assumed.graph is None else "given"
    allowed = "and take the graph as given"
    if model.open_graphs:
        allowed = "for misfit, and for doubt about the graph"
    return (
        f"The columns that measure each hidden cause were {clusters}. {model.words.method} The "
        f"graph was {graph}. Rows with gaps count for the answers that they have. {EFFECTS} "
        f"Their 95% intervals allow for sampling error, {allowed}.{CAUSAL}"
    )
