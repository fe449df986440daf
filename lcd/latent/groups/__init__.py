"""One latent model over several tables: ``compare_groups`` and ``transfer_latents``.

Both calls first find the columns that measure alike (``invariance``), and then fit each table
with those in common (``members``). What that means for each kind of latent is in ``classes``,
and in ``traits`` with ``probit``.

``compare`` is the first call, with its ``common_graph`` and its ``result``. ``borrow`` is the
second, which takes its ``clusters`` and a prior on its ``edges`` from the sources.

A trait's means and spreads are fitted to whole rows here, and are no entries of the linear
model. That is fitted to a group's correlations and thresholds, which a small group or one at a
scale's floor may not have, as it never gives some answers.
"""
