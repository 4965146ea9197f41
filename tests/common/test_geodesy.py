import numpy as np
import pytest

from fleettopics.common import geodesy


def test_metres_per_degree_equals_the_literal_in_sql():
    assert geodesy.METRES_PER_DEGREE == 111_195


@pytest.mark.parametrize("start_lat", [0, 31, -45, 65])
def test_approximate_distances_are_within_0_6_percent_of_the_geodesic(start_lat):
    lon = 10 + np.array([0, 0.1, 0.1, 0])
    lat = start_lat + np.array([0, 0, 0.1, 0])
    expected = pytest.approx(geodesy.compute_geodesic_lengths_m(lon, lat), rel=0.006)
    pairs = lon[:-1], lat[:-1], lon[1:], lat[1:]
    scale = geodesy.compute_metres_per_degree(start_lat)
    assert geodesy.compute_distance_m(*pairs) == expected
    assert np.hypot(*geodesy.compute_offset_m(*pairs)) == expected
    assert np.hypot(np.diff(lon) * scale[0], np.diff(lat) * scale[1]) == expected


def test_offset_across_the_antimeridian_takes_the_shorter_direction():
    east, north = geodesy.compute_offset_m(*np.array([[179.999], [0], [-179.999], [0]]))
    assert (east[0], north[0]) == pytest.approx((222.39, 0))
