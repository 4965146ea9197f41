"""Conversion from any coordinate reference system to WGS 84 longitude and latitude."""

import numpy as np
lazy import pyproj

from fleettopics.common.errors import InputError

LonLat = tuple[np.ndarray, np.ndarray]

_KRASOVSKY_RADIUS, _KRASOVSKY_E2 = 6_378_245.0, 0.006693421622965943
_BD09_FREQUENCY = np.pi * 3000 / 180
# The GCJ-02 offset's gradient is under 1%, so two fixed-point iterations invert it to centimetres.
_INVERSE_ITERATION_COUNT = 2


def convert_to_wgs84(x: np.ndarray, y: np.ndarray, crs: str | None) -> LonLat:
    """Convert (`x`, `y`) from `crs`, which is wgs84, gcj02, bd09 or any CRS that PROJ accepts.

    A point that cannot be transformed becomes infinite.
    """
    if crs in (None, "wgs84", "EPSG:4326"):
        return x, y
    if crs == "bd09":
        return convert_to_wgs84(*_convert_bd09_to_gcj02(x, y), "gcj02")
    if crs == "gcj02":
        lon, lat = x, y
        for _ in range(_INVERSE_ITERATION_COUNT):
            east, north = _compute_gcj02_offset(lon, lat)
            lon, lat = x - east, y - north
        return lon, lat
    try:
        transformer = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(f"{crs} is not a known coordinate system; check --crs") from None
    return transformer.transform(x, y)


def is_valid_position(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    return (np.abs(lon) <= 180) & (np.abs(lat) <= 90)


def is_in_china(lon: np.ndarray | float, lat: np.ndarray | float) -> np.ndarray:
    """Return whether each position is in the bounding box where GCJ-02 differs from WGS 84."""
    return np.asarray((lon > 72.004) & (lon < 137.8347) & (lat > 0.8293) & (lat < 55.8271))


def _compute_gcj02_offset(lon: np.ndarray, lat: np.ndarray) -> LonLat:
    """Return the GCJ-02 offset in degrees east and north, by the published formula.

    Single precision is accurate to millimetres, and several times faster than double.
    """
    inside = is_in_china(lon, lat)
    x = np.where(inside, lon - 105, 0).astype(np.float32)
    y = np.where(inside, lat - 35, 0).astype(np.float32)

    def sum_sine_terms(value: np.ndarray, *terms: tuple[float, float]) -> np.ndarray:
        return np.add.reduce(
            [
                amplitude * 2 / 3 * np.sin(value * (np.pi * frequency))
                for amplitude, frequency in terms
            ]
        )

    shared_term, root = sum_sine_terms(x, (20, 6), (20, 2)) + 0.1 * x * y, np.sqrt(np.abs(x))
    north = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * root + shared_term
    north += sum_sine_terms(y, (20, 1), (40, 1 / 3), (160, 1 / 12), (320, 1 / 30))
    east = 300 + x + 2 * y + 0.1 * x * x + 0.1 * root + shared_term
    east += sum_sine_terms(x, (20, 1), (40, 1 / 3), (150, 1 / 12), (300, 1 / 30))
    latitude = np.radians(y + 35)
    ellipsoid_factor = 1 - _KRASOVSKY_E2 * np.sin(latitude) ** 2
    radius = _KRASOVSKY_RADIUS / np.sqrt(ellipsoid_factor)
    east = np.degrees(east / (radius * np.cos(latitude)))
    north = np.degrees(north * ellipsoid_factor / (radius * (1 - _KRASOVSKY_E2)))
    return east * inside, north * inside


def _convert_bd09_to_gcj02(lon: np.ndarray, lat: np.ndarray) -> LonLat:
    x, y = lon - 0.0065, lat - 0.006
    radius = np.hypot(x, y) - 0.00002 * np.sin(y * _BD09_FREQUENCY)
    angle = np.arctan2(y, x) - 0.000003 * np.cos(x * _BD09_FREQUENCY)
    return radius * np.cos(angle), radius * np.sin(angle)
