"""One latent model over several tables: ``compare_groups`` and ``transfer_latents``.

Both calls first find the columns that measure alike (``invariance``), and then fit each table
with those in common (``members``). What that means for each kind of latent is in ``classes``,
and in ``traits`` with ``probit``.

``compare`` is the first call, with its ``common_graph`` and its ``result``. ``borrow`` is the
second, which takes its ``clusters`` and a prior on its ``edges`` from the sources.

Traits in groups are the linear model with a mean and a variance for each group. It is fitted to
whole rows here. Least squares on each group's correlations and thresholds gives the same in
large groups, but intervals that are too narrow in small ones, which never give some answers.
"""
