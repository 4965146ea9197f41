"""Each matcher's settings. For each metric, a peer is scored at its best options."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class MatcherConfig:
    name: str
    adapter: str
    settings: dict  # passed to the adapter's network preparation
    options: list[dict]  # alternative match options; the first is the fastest
    with_sensors: list[dict] = field(default_factory=list)
    speed_sample: int | None = None  # fix count for timing a matcher too slow for a million


def _build_fmm_options(
    candidates: int, radius: int, error: int, reverse_tolerance: int = 0, **extra_options: int
) -> dict:
    return {
        "max_candidates": candidates,
        "candidate_search_radius": radius,
        "gps_error": error,
        "reverse_tolerance": reverse_tolerance,
        **extra_options,
    }


MATCHER_CONFIGS = [
    MatcherConfig("fleettopics", "fleettopics", {"matcher": "Matcher"}, [{}], with_sensors=[{}]),
    MatcherConfig(
        "fmm-shortest",
        "fmm",
        {"mode": "SHORTEST", "max_distance_between_candidates": 3000},
        [
            _build_fmm_options(8, 50, 50),
            _build_fmm_options(16, 100, 30, 30),
            _build_fmm_options(8, 50, 20, 100),
        ],
    ),
    MatcherConfig(
        "fmm-fastest",
        "fmm",
        {"mode": "FASTEST", "max_time_between_candidates": 120},
        [
            _build_fmm_options(16, 100, 30, reference_speed=25),
            _build_fmm_options(16, 100, 15, 30, reference_speed=18),
        ],
        speed_sample=100_000,
    ),
    MatcherConfig(
        "osrm",
        "osrm",
        {},
        [{"radius": 15}, {"radius": 10, "tidy": True}],
        with_sensors=[{"radius": 15, "bearing_range": 45}],
        speed_sample=10_000,
    ),
    MatcherConfig(
        "valhalla",
        "valhalla",
        {},
        [{"sigma_z": 10, "beta": 10}, {"sigma_z": 4.07, "beta": 3}],
        speed_sample=10_000,
    ),
    MatcherConfig("leuven", "fleettopics", {"matcher": "LeuvenMatcher"}, [{}], speed_sample=300),
]
