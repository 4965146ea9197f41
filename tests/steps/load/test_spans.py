from datetime import date, timedelta
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from fleettopics.steps.load.calendar import MAX_SPAN_DAYS, group_days

FIRST_DAY = date(2024, 1, 1)
DAYS = st.dates(FIRST_DAY, FIRST_DAY + timedelta(200))
FIX_COUNTS = st.dictionaries(DAYS, st.sampled_from([1, 10, 3_000, 900_000]), max_size=30)


@settings(derandomize=True, deadline=None)
@given(st.lists(FIX_COUNTS, max_size=4))
def test_spans_cover_every_day_and_never_overlap(loads):
    spans, stored = [], {}
    for fix_counts in loads:
        spans += group_days(fix_counts, spans, len(stored), max(stored.values(), default=0))
        stored |= fix_counts

    assert all(any(first <= day < end for first, end in spans) for day in stored)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(sorted(spans)))
    assert all(1 <= (end - first).days <= MAX_SPAN_DAYS for first, end in spans)


def test_sparse_history_shares_spans_even_beside_large_days():
    fix_counts = {FIRST_DAY + timedelta(index): 10 for index in range(1000)}

    assert len(group_days(fix_counts, [], day_count=30, max_fix_count=500_000)) == 16


def test_nightly_files_share_spans_only_if_the_fleet_is_small():
    def count_spans(fix_count):
        spans = []
        for index in range(1000):
            spans += group_days({FIRST_DAY + timedelta(index): fix_count}, spans, index, fix_count)
        return len(spans)

    assert (count_spans(10), count_spans(100_000)) == (21, 1000)
