"""One latent model over several tables: ``compare_groups`` and ``transfer_latents``.

``invariance`` finds the columns that measure alike, and ``members`` fits each table with them.
``compare`` is the first call. ``borrow`` is the second, whose evidence is in ``edges``.
"""
