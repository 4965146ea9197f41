"""The dataset's time zone and roads, against which a file is validated."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
lazy import tzfpy
lazy from scipy.spatial import KDTree

from fleettopics.common.geodesy import compute_metres_per_degree

MAX_ROAD_DISTANCE_M = 50_000


def find_timezone(lon: float, lat: float) -> str:
    """Return the IANA time zone at (`lon`, `lat`). At sea, its name starts with Etc/."""
    return tzfpy.get_tz(lon, lat) or "Etc/UTC"


class LoadContext:
    """The dataset's time zone and roads. One instance is shared by all threads of a load.

    `road_points` has a (lon, lat) row for at least every 30 m of road, or is a function that
    returns them on first use. If `road_box` gives the roads' south-west and north-east corners,
    only files in China need the points.
    """

    def __init__(
        self,
        timezone: str | None = None,
        road_points: np.ndarray | Callable[[], np.ndarray | None] | None = None,
        road_box: np.ndarray | None = None,
    ) -> None:
        self.timezone = timezone
        self._road_points, self._road_box = road_points, road_box
        self._lock = threading.RLock()
        self._tree: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadContext, (self.timezone, self._road_points, self._road_box)

    @property
    def has_roads(self) -> bool:
        return self._road_box is not None or len(self._load_road_points()) > 0

    def _load_road_points(self) -> np.ndarray:
        with self._lock:
            if callable(self._road_points):
                self._road_points = self._road_points()
            return np.empty((0, 2)) if self._road_points is None else self._road_points

    @cached_property
    def road_box(self) -> np.ndarray:
        if self._road_box is not None:
            return self._road_box
        return np.array([[axis.min(), axis.max()] for axis in self._load_road_points().T]).T

    @cached_property
    def _metres_per_degree(self) -> np.ndarray:
        return compute_metres_per_degree(self.road_box[:, 1].mean())

    def is_near_roads(
        self, lon: np.ndarray, lat: np.ndarray, margin_m: float = MAX_ROAD_DISTANCE_M
    ) -> np.ndarray:
        """Return whether each point is in the roads' bounding box, expanded by `margin_m`."""
        margin_deg = margin_m / self._metres_per_degree
        (west, south), (east, north) = self.road_box + np.array([-margin_deg, margin_deg])
        return (lon >= west) & (lon <= east) & (lat >= south) & (lat <= north)

    def compute_road_distance_m(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        with self._lock:
            if self._tree is None:
                points = self._load_road_points() * self._metres_per_degree
                self._tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        return self._tree.query(np.column_stack([lon, lat]) * self._metres_per_degree)[0]
