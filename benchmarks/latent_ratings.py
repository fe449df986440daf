"""How often the default method finds planted traits and their graph, with nothing given."""

from pathlib import Path

from planted import RATING_CASES, RATING_STRUCTURES, tally

if __name__ == "__main__":
    results = tally(RATING_CASES, RATING_STRUCTURES, range(7000, 7100))
    results.to_csv(Path(__file__).parent / "results" / "latent_ratings.csv")
    print(results.to_string(), results.groupby("case").sum().to_string(), sep="\n")
