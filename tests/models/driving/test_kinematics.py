import numpy as np
import polars as pl
import pytest
from planted_styles import build_drive

from fleettopics.common.errors import InputError
from fleettopics.common.geodesy import METRES_PER_DEGREE
from fleettopics.models.driving import events, symbols
from fleettopics.models.driving.drives import cut_drives, require_density

DEGREES_PER_METRE = 1 / METRES_PER_DEGREE


def get_sample_values(drives, name):
    return drives.samples[name].drop_nulls().to_numpy()


@pytest.mark.parametrize("seed", range(4))
def test_acceleration_is_exact_with_irregular_sampling(seed):
    seconds = np.random.default_rng(seed).uniform(1, 3, 20).cumsum()
    reported = build_drive(seconds, speed_kmh=(5 + 0.5 * seconds) * 3.6)
    derived = build_drive(
        seconds, lon=0.0, lat=(5 * seconds + 0.25 * seconds**2) * DEGREES_PER_METRE
    )
    for drives in (reported, derived):
        assert len(get_sample_values(drives, "acceleration_ms2")) >= 17
        assert get_sample_values(drives, "acceleration_ms2") == pytest.approx(0.5, abs=1e-3)
        assert get_sample_values(drives, "jerk_ms3") == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("direction", [1, -1])
def test_lateral_acceleration_is_constant_on_a_circle_through_north(direction):
    seconds = np.arange(120.0)
    angle = direction * seconds * 10 / 100
    reported = build_drive(seconds, speed_kmh=36.0, heading=np.degrees(angle) % 360)
    east, north = -direction * 100 * np.cos(angle), direction * 100 * np.sin(angle)
    derived = build_drive(
        seconds, lon=east * DEGREES_PER_METRE * 2, lat=60 + north * DEGREES_PER_METRE
    )
    for drives in (reported, derived):
        assert get_sample_values(drives, "lateral_ms2") == pytest.approx(
            direction * 10**2 / 100, rel=0.01
        )


def test_acceleration_and_distance_are_not_computed_across_a_gap():
    drives = build_drive([0, 1, 2, 30, 31], speed_kmh=[36, 36, 36, 72, 72])
    assert drives.samples["acceleration_ms2"].to_list() == [None, 0, 0, None, 0]
    assert drives.index["distance_km"].item() == pytest.approx(0.04)


def test_cut_drives_averages_10_hz_samples_to_1_hz():
    seconds = np.arange(100) / 10
    drives = build_drive(seconds, speed_kmh=36 + 3.6 * seconds, heading=np.tile([359, 1], 50))
    assert get_sample_values(drives, "acceleration_ms2") == pytest.approx([1] * 9, abs=1e-4)
    assert np.cos(np.radians(get_sample_values(drives, "heading"))) == pytest.approx(1)


@pytest.mark.parametrize("noise_m", [1, 3, 8])
def test_position_noise_and_an_outlier_cause_no_events(noise_m):
    seconds = np.arange(1500.0)
    east, north = np.random.default_rng(noise_m).normal(0, noise_m, (2, len(seconds)))
    east[700] += 150
    drives = build_drive(
        seconds, lon=east * DEGREES_PER_METRE, lat=(14 * seconds + north) * DEGREES_PER_METRE
    )
    assert events.find_events(drives).is_empty()
    assert drives.index["distance_km"].item() == pytest.approx(21, rel=0.03)


def test_speed_dropout_is_not_detected_as_harsh_braking():
    assert events.find_events(
        build_drive(range(7), speed_kmh=[25, 25, 25, 0, 25, 25, 25])
    ).is_empty()


def test_find_events_reports_kind_severity_duration_and_peak():
    speeds = [60, 60, 60, 47, 29, 29, 29, 29, 29, 39, 39]
    detected_events = events.find_events(build_drive(range(len(speeds)), speed_kmh=speeds))
    assert sorted(
        detected_events.select("kind", "severity", "duration_s", pl.col("peak_g").round(2)).rows()
    ) == [
        ("harsh acceleration", "low", 1, 0.28),
        ("harsh braking", "medium", 2, 0.51),
    ]


def test_speeding_needs_a_minimum_duration_and_is_split_every_30_s():
    limits = [80] * 10 + [30] * 2 + [80] * 10 + [50] * 70
    detected_events = events.find_events(
        build_drive(range(len(limits)), speed_kmh=65.0, limit_kmh=limits)
    )
    assert detected_events.select("kind", "duration_s").rows() == [
        ("speeding", s) for s in (30, 30, 10)
    ]


@pytest.mark.parametrize("limit", [30, 50, 70, 100])
@pytest.mark.parametrize(("excess_kmh", "severity"), [(10, "low"), (20, "medium"), (30, "high")])
def test_speeding_exactly_at_a_threshold_gets_that_severity(limit, excess_kmh, severity):
    drive = build_drive(range(20), speed_kmh=float(limit + excess_kmh), limit_kmh=limit)
    assert events.find_events(drive)["severity"].to_list() == [severity]


def test_event_count_is_null_if_its_input_column_is_missing():
    drives = build_drive(range(100), speed_kmh=50.0)
    trip = events.build_trip_table(drives, events.find_events(drives))
    assert trip.select(list(events.EVENT_KINDS)).row(0) == (0, 0, None, None)


def test_parking_or_a_data_gap_ends_a_drive_without_a_trip_id():
    speeds = [30.0] * 50 + [0.0] * 400 + [30.0] * 100
    seconds = [*range(500), *range(1000, 1050)]
    assert build_drive(seconds, speed_kmh=speeds).index["samples"].to_list() == [50, 50, 50]
    assert build_drive(seconds, speed_kmh=speeds, trip="t").index["samples"].to_list() == [150]


def test_driver_change_ends_a_drive():
    fixes = {"vehicle": "a", "driver": list("xxyy"), "seconds": range(4), "speed_kmh": 30}
    assert cut_drives(pl.DataFrame(fixes)).index["driver"].to_list() == ["x", "y"]


@pytest.mark.parametrize("interval", [60, 600])
def test_require_density_reports_the_actual_and_required_intervals(interval):
    with pytest.raises(InputError, match=f"about {interval} s apart.*every 5 s"):
        require_density([build_drive(np.arange(50) * interval, speed_kmh=30.0)], 5, "this")


@pytest.mark.parametrize(
    ("mph", "g", "word"),
    [
        (0, 0, "e_-_a"),
        (5, 0.04, "e_-_b"),
        (20, -0.1, "d_-_d"),
        (29, 0.35, "g_-_d"),
        (71, -0.7, "a_-_i"),
    ],
)
def test_encode_words_uses_the_bin_edges_of_the_paper(mph, g, word):
    speed = mph * 1.609344
    drives = build_drive([0, 1], speed_kmh=[speed - g * 9.80665 * 3.6, speed])
    assert symbols.format_word(symbols.encode_words(drives, lateral=False)["word"].item()) == word
