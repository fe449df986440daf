"""The thresholds of the default method. Chapter 15 says what each one earns.

Tolerances of the fitters stand beside them.
"""

from lcd.graphs import doubts

# Limits, which bound time and memory.
MAX_COLUMNS = 200
MAX_TOTAL_CATEGORIES = 2_000
MAX_STATES = 12
MOST_STATES_FOUND = 6
MOST_CELLS = 1_024  # joint states of the latents in one test of an edge
MOST_PARENTS = 5  # of a class: in larger tables one Newton step overshoots, and invents edges
MOST_CLIQUE_CELLS = 4_096  # joint states of the latents in one step of exact inference
MOST_TABLE_CELLS = 200_000  # in one test of an edge, with the observed columns' categories
MOST_SATURATED_CELLS = 100  # joint states in one step of inference, in the fit behind effects
MOST_GRAPHS = 3_000  # scored to find how sure the edges are

# The screen.
LEVEL = 0.01  # of every test: of a column's associations, and of a model's misfit
REDUNDANT = 0.85  # a partial correlation that only a copy or a sum reaches
IDENTICAL = 0.99  # the same for a plain correlation
OVER_CEILING = 10  # rows that independence would put above a sum that none passes

# The clusters.
FEWEST_CHILDREN = 3  # the paper's assumption
NEAR_FIT = 2  # chi-square per degree of freedom, beyond which no small change will make it fit
MOST_LEVELS = 3
SUPPORTED = 0.5  # of the chosen reading's clarity, for another to be offered
WORST_SHARE = 1 / 3  # of the misfit, for a column to be tried as impure
IMPURE = 4  # the factor by which the misfit must fall without it

# The classes.
RESTARTS = 20  # random starts of EM, for a latent of three or more states

# Observed columns.
ROWS_PER_PARAMETER = 100  # with fewer, a table that has an observed node may be logistic
BY_VALUE = 4  # the lead in chi-square at which a column acts by its value among traits

# Traits.
SELECTIVE = 0.15  # the shift of a mean score by gaps, past which the first stage fills them too
HEYWOOD = 0.02  # a residual variance that is named: a copy with a tenth changed has 0.015

# Impure columns.
FEWEST_PURE = 2  # columns that each latent keeps to itself

# Groups.
MAX_GROUPS, FEWEST_IN_GROUP = 50, 30
FEWEST_TO_JUDGE = 200  # rows in a group, for a verdict on its fit
INVARIANCE_LEVEL = 0.05  # the chance of naming any column, when all measure alike
FEWEST_ANCHORS = 2  # shared columns of a latent: with one, nothing could test it
SAME_EDGE = 0.9  # the prior chance that a dependence is as a source has it

# The edges.
WINDOW = 15  # a graph whose score is this far under the best is not followed up
OPEN_ODDS = 20  # against a graph that an effect still allows for: 5%, as its interval has
PATIENCE = 1_000  # graphs scored with no better one found
FEW_SHARED = 0.25  # of the rows that two columns would share if their gaps were unrelated
SURE = doubts.SURE
SMALL = 0.15  # an absence is supported if the edge's interval stays under this size

# What is called a poor fit. For traits, these are the cut-offs of Hu and Bentler (1999).
POOR_RMSEA, POOR_SRMR, POOR_CFI = 0.06, 0.08, 0.95
POOR_EXPLAINED = 0.95

# Habits of answering that get a warning.
STICKY = 0.25  # the correlation between giving one label here and giving it there
APART = 0.01  # the most that the label may say of the other answers, as a share of that

# Straight-lining.
STEADY = 0.9  # the chance that a straight-liner repeats the answer, and does not guess
STRAIGHT = 0.01  # a smaller share of straight-liners moves a correlation by about 0.03
