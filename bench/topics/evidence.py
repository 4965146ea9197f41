"""Print each standard model's metrics for several seeds, or its verdicts on shuffled words."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from dataset import ANALYSES, create_argument_parser, read_words

from fleettopics.models.topics.dated_words import DatedWords
from fleettopics.models.topics.evaluation import compute_between_topic_cosine, stability
from fleettopics.models.topics.scheduler import run_searches
from fleettopics.models.topics.study import run_study
from fleettopics.models.topics.tuning import FitOptions
from fleettopics.models.topics.verdict import STRUCTURE_FOUND

POOL = ThreadPoolExecutor(2)


def shuffle_words(words: DatedWords, seed: int) -> DatedWords:
    """Return `words` with the word occurrences permuted randomly across documents and days."""
    rows = np.repeat(np.arange(len(words.counts)), words.counts)
    return replace(
        words,
        documents=words.documents[rows],
        days=words.days[rows],
        words=np.random.default_rng(seed).permutation(words.words[rows]),
        counts=np.ones(len(rows)),
    )


def report_seeds(words: DatedWords, fit_options: FitOptions, seed_count: int) -> None:
    searches = [run_study(words, replace(fit_options, seed=seed)) for seed in range(seed_count)]
    studies = run_searches(searches, POOL.map)
    for seed, study in enumerate(studies):
        assert study.prediction and study.unsmoothed, "the dataset needs two days"
        print(
            f"  seed {seed}: {study.model.settings.topics} topics,"
            f" ratio {study.prediction.ratio:.3f} (unsmoothed {study.unsmoothed.ratio:.3f}),"
            f" stability {study.stability:.3f}, halves {study.halves_stability:.2f},"
            f" between topics {compute_between_topic_cosine(study.model):.2f},"
            f" {study.verdict.verdict}"
        )
    print(f"  cosine between the seeds' models {stability([s.model for s in studies]):.3f}")


def report_shuffles(words: DatedWords, fit_options: FitOptions, shuffle_count: int) -> None:
    # The verdict does not depend on the restarts, so use the minimum of 2.
    searches = [
        run_study(shuffle_words(words, seed), replace(fit_options, restarts=2))
        for seed in range(shuffle_count)
    ]
    studies = run_searches(searches, POOL.map)
    structure_count = sum(study.verdict.verdict == STRUCTURE_FOUND for study in studies)
    min_ratio = min(study.prediction.ratio for study in studies if study.prediction)
    print(
        f"  structure found in {structure_count} of {shuffle_count} shuffles; "
        f"minimum ratio {min_ratio:.3f}"
    )


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--analysis", action="append", choices=ANALYSES)
    parser.add_argument("--period", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shuffles", type=int, default=0)
    options = parser.parse_args()
    for analysis in options.analysis or ANALYSES:
        for period in options.period or ANALYSES[analysis].periods:
            words, fit_options = read_words(options, analysis, period)
            print(f"{analysis}, {period}: {words.counts.sum():,} words", flush=True)
            if options.shuffles:
                report_shuffles(words, fit_options, options.shuffles)
            else:
                report_seeds(words, fit_options, options.seeds)


if __name__ == "__main__":
    main()
