"""How often each method finds a planted model of classes exactly, with nothing given.

    python benchmarks/latent_recovery.py [METHOD ...]

Both methods see the same samples. The tensor rank method uses complete rows only, and a sample
that it refuses counts as a miss.
"""

import sys
from pathlib import Path

import pandas as pd
from planted import CLASS_CASES, CLASS_STRUCTURES, tally

RESULTS = Path(__file__).parent / "results"

if __name__ == "__main__":
    for method in sys.argv[1:] or ["likelihood", "tensor-rank"]:
        # The first four cases are judged by structure, and the last two over all five.
        results = pd.concat(
            tally([case], CLASS_STRUCTURES, range(7000, 7100 if "MM" in case else 7040), method)
            for case in CLASS_CASES
        )
        results.to_csv(RESULTS / f"latent_recovery_{method}.csv")
        print(results.to_string())
