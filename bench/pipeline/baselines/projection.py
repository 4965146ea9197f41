"""Project degrees to metres around Chengdu. Imports only NumPy, so it runs in FMM's Python."""

import numpy as np

# The projection's origin is south-west of all data, so that x and y are positive: FMM's spatial
# index is many times slower on negative coordinates.
SOUTH_WEST = np.array([102.0, 29.0])
METRES_PER_DEGREE = 111_195 * np.array([np.cos(np.radians(30.66)), 1])


def project_to_metres(lon, lat):
    return list(
        map(tuple, ((np.column_stack([lon, lat]) - SOUTH_WEST) * METRES_PER_DEGREE).tolist())
    )
