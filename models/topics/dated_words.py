"""Word counts by day, and their chronological splits."""

from dataclasses import dataclass, replace

import numpy as np

from fleettopics.models.topics.corpus import Corpus, count_words

HELD_OUT_SHARE_OF_DAYS = 0.25
MIN_HELD_OUT_SHARE_OF_WORDS = 0.1  # a partial last day is too small a test set


@dataclass(frozen=True)
class DatedWords:
    """Parallel arrays of document index, word index, day and count."""

    documents: np.ndarray
    words: np.ndarray
    days: np.ndarray
    counts: np.ndarray
    document_count: int
    positions: np.ndarray  # each word's (east, north) coordinates, in equal units

    @property
    def day_count(self) -> int:
        return len(np.unique(self.days))

    def build_corpus(self) -> Corpus:
        shape = (self.document_count, len(self.positions))
        return count_words(self.documents, self.words, counts=self.counts, shape=shape)

    def split_holdout(self) -> tuple[DatedWords, DatedWords]:
        """Split off the last quarter of the days: (earlier, later). Requires two days."""
        days, day_indexes = np.unique(self.days, return_inverse=True)
        share_of_latest = np.bincount(day_indexes, self.counts)[::-1].cumsum() / self.counts.sum()
        held_out_day_count = max(
            int(len(days) * HELD_OUT_SHARE_OF_DAYS + 0.5),
            int(np.searchsorted(share_of_latest, MIN_HELD_OUT_SHARE_OF_WORDS)) + 1,
        )
        return self._split_at_day(days[-min(held_out_day_count, len(days) - 1)])

    def split_halves(self) -> tuple[DatedWords, DatedWords]:
        """Return the earlier and the later half of the days. Requires two days."""
        days = np.unique(self.days)
        return self._split_at_day(days[len(days) // 2])

    def _split_at_day(self, day: int) -> tuple[DatedWords, DatedWords]:
        return self._select_rows(self.days < day), self._select_rows(self.days >= day)

    def _select_rows(self, mask: np.ndarray) -> DatedWords:
        return replace(
            self,
            documents=self.documents[mask],
            words=self.words[mask],
            days=self.days[mask],
            counts=self.counts[mask],
        )
