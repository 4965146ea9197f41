"""The slot numbering of the table link_slots: day type, occupancy, direction and local hour."""

import numpy as np
import polars as pl

from fleettopics.common.encodings import SLOT_SHAPE, VACANT

_IS_WEEKEND, _OCCUPANCY, _, _HOUR = np.indices(SLOT_SHAPE, np.int16).reshape(len(SLOT_SHAPE), -1)


def encode_slot[Value: (int, pl.Expr)](
    is_weekend: int, occupancy: Value, is_forward: Value, hour: Value
) -> Value:
    """Return the slot number, which is the row-major index of the arguments in SLOT_SHAPE."""
    _, occupancy_count, direction_count, hour_count = SLOT_SHAPE
    return (
        (is_weekend * occupancy_count + occupancy) * direction_count + is_forward
    ) * hour_count + hour


def select_vacant_slots(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the vacant `slots`, and their hours: 0-23 workday, 24-47 weekend."""
    is_vacant = (_OCCUPANCY == VACANT)[slots]
    return is_vacant, (_IS_WEEKEND * 24 + _HOUR)[slots[is_vacant]]
