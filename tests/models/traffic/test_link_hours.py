from itertools import product

import numpy as np
import polars as pl

from fleettopics.models.traffic import link_hours
from fleettopics.models.traffic.slots import encode_slot, select_vacant_slots

SLOT_FIELDS = list(product(range(2), range(3), range(2), range(24)))


def test_encode_slot_numbers_all_fields_in_row_major_order():
    assert [encode_slot(*fields) for fields in SLOT_FIELDS] == list(range(288))


def test_select_vacant_slots_decodes_occupancy_day_type_and_hour():
    is_vacant, hours = select_vacant_slots(np.arange(288, dtype=np.int16))
    assert is_vacant.tolist() == [occupancy == 0 for _, occupancy, _, _ in SLOT_FIELDS]
    assert hours.tolist() == [*range(24)] * 2 + [*range(24, 48)] * 2


def test_merge_days_counts_all_passes_and_takes_the_median_of_known_speeds():
    passes = pl.DataFrame(
        {"link": [16, 16, 16, -16], "hour": 23, "occupancy": 2, "speed_kmh": [10, 21, -1, 40]}
    )
    packed = dict(link_hours.pack_passes(passes))[0]
    merged = link_hours.merge_days([packed] * 3, [False, False, True])
    assert merged.rows() == [(16, [119, 143, 263, 287], [2, 6, 1, 3], [40, 15.5, 40, 15.5])]
