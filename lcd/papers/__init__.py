"""The published methods, and nothing else. This is the code that the rest of ``lcd`` runs.

Read the files in this order, with the papers beside you.

Chen, Cai, Xie, Qiao, Wu, Li, Hao and Zhang (2024), "Learning discrete latent variable
structures with tensor rank conditions". Its results are numbered as on the talk's slides.

1. ``rank_condition``: Theorem 3.3. The rank that a graph predicts for some columns, and the
   rank that their probability tensor has. Chapters 4 and 5.
2. ``rank_test``: whether a table of counts could have come from a tensor of some rank.
   Chapter 6.
3. ``algorithm_1``: Proposition 4.3 and Algorithm 1. Which columns share a latent parent.
   Chapter 7.
4. ``pc_tensor_rank``: Theorem 4.7 and Algorithm 2. The graph among those latents. Chapter 8.

Rodríguez López, Sucar and Orihuela Espina, on knowledge transfer with weighted GES.

5. ``bdeu``: the score of one variable and its parents. Chapter 10.
6. ``ktl_weges``: that score, with a related table's counts weighed in. Chapter 11.

Arrays go in, and arrays, clusters and graphs come out. The searches that both papers build on,
PC and GES, are in ``lcd.graphs``, which is all that these files import from this package.

Nothing here checks its input or counts rows. The counting, and whatever only makes a method
fast (batches, caches, a tuned optimiser), is passed in as a function, which is described at the
top of its file. Public calls such as ``lcd.find_clusters`` check a table, supply those
functions, and wrap the answer. The book's page "Where we differ from the papers" lists each
choice that a paper left to us.
"""
