"""Planted models, and their truths, that the benchmarks share with the tests."""
