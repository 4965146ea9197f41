"""A local equirectangular projection in metres, accurate enough for one city."""

from typing import NamedTuple

import numpy as np

from fleettopics.common.geodesy import METRES_PER_DEGREE


class Plane(NamedTuple):
    """Positions are complex numbers: metres east + 1j * metres north of (lon, lat)."""

    lon: float
    lat: float

    def project_to_metres(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        east = (lon - self.lon) * np.cos(np.radians(self.lat))
        return (east + 1j * (lat - self.lat)) * METRES_PER_DEGREE

    def unproject_to_degrees(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offsets = positions / METRES_PER_DEGREE
        return self.lon + offsets.real / np.cos(np.radians(self.lat)), self.lat + offsets.imag
