"""The published method (Chen et al. 2024), whole.

``condition`` is the tensor rank condition, ``statistic`` its test on a sample, ``clusters``
Algorithm 1 and ``pc`` Algorithm 2. The other modules serve those.
"""
