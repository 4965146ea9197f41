"""The planar coordinate system, in metres, that the matcher works in."""

from typing import NamedTuple

import numpy as np

from fleettopics.common.geodesy import UNROUNDED_METRES_PER_DEGREE


def _wrap_longitude(degrees: np.ndarray) -> np.ndarray:
    """Wrap `degrees` into [-180, 180], without rounding the values that are already in range."""
    return degrees - 360 * np.rint(degrees / 360)


class LocalProjection(NamedTuple):
    """An equirectangular projection with its origin at (`lon`, `lat`).

    It is linear, so a point on a projected link is also exactly on the unprojected link.
    """

    lon: float
    lat: float

    @classmethod
    def from_positions(cls, lon: np.ndarray, lat: np.ndarray) -> LocalProjection:
        return cls(float(lon[0] + np.median(_wrap_longitude(lon - lon[0]))), float(np.median(lat)))

    @property
    def metres_per_degree_east(self) -> float:
        return UNROUNDED_METRES_PER_DEGREE * np.cos(np.radians(self.lat))

    def project(self, lon: np.ndarray, lat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        east = _wrap_longitude(lon - self.lon) * self.metres_per_degree_east
        return east, (lat - self.lat) * UNROUNDED_METRES_PER_DEGREE

    def unproject(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lon = _wrap_longitude(self.lon + x / self.metres_per_degree_east)
        return lon, self.lat + y / UNROUNDED_METRES_PER_DEGREE
