"""The stopwatch of the benchmarks."""

from time import process_time


def timed(call, *arguments, **options):
    """A call's result, and its CPU seconds."""
    start = process_time()
    return call(*arguments, **options), process_time() - start
