"""Latents as continuous traits: one linear model behind ordered answers.

``ram`` is the model and ``fitter`` fits it. ``fitting`` joins it to a table. ``gaps`` fills in
what was not answered, ``influences`` and ``uncertainty`` give the sampling error, and ``grid``
turns the model into tables of probabilities. ``kind``, ``evidence`` and ``fitted`` are what the
pipeline calls. ``estimates``, ``parameters`` and ``effect`` work out what is reported.
"""
