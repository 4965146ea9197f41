"""Estimate each trace's position and heading noise from its own fixes."""

import numpy as np

from ..runtime.jit import kernel
from .candidates import Candidates
from .observations import DEFAULT_HEADING_NOISE, DEFAULT_NOISE_M

MAP_NOISE_M = 3.5  # lane offsets and the error of the road geometry
MAX_NOISE_M = 60.0
NEAREST_BIAS = 1.05  # the nearest link can be closer than the true link
# Quantiles of the absolute value of Student's t with 5 degrees of freedom.
MEDIAN_T5, UPPER_QUARTILE_T5 = 0.727, 1.3
PRIOR_FIX_COUNT = 6
BIN_COUNT = 400


def estimate_noise(traces: np.ndarray, sample: Candidates) -> None:
    """Set `noise` and `heading_noise` from the distances and angles to the nearest links."""
    start, anchors = sample.trace_start, sample.anchors
    traces["noise"] = estimate_position_noise(start, NEAREST_BIAS * anchors["nearest_distance"])
    heading_noise = _estimate_scale(
        start, anchors["heading_sine"] / MEDIAN_T5, 0.5, 0.05, 0.8, DEFAULT_HEADING_NOISE
    )
    traces["heading_noise"] = np.maximum(heading_noise, 0.1)


def estimate_position_noise(trace_start: np.ndarray, residuals_m: np.ndarray) -> np.ndarray:
    scaled = residuals_m / UPPER_QUARTILE_T5
    return np.hypot(
        _estimate_scale(trace_start, scaled, 0.75, 2, MAX_NOISE_M, DEFAULT_NOISE_M), MAP_NOISE_M
    )


def _estimate_scale(
    start: np.ndarray,
    values: np.ndarray,
    probability: float,
    minimum: float,
    maximum: float,
    prior: float,
) -> np.ndarray:
    """Return each trace's quantile of `values`, shrunk towards `prior` if it has few values."""
    quantile, count = np.empty((2, len(start) - 1))
    _compute_histogram_quantiles(
        start,
        values / np.float32(maximum),
        probability,
        np.empty(BIN_COUNT, np.int64),
        quantile,
        count,
    )
    weight = count / (count + PRIOR_FIX_COUNT)
    return np.maximum(quantile * maximum, minimum) ** weight * prior ** (1 - weight)


@kernel
def _compute_histogram_quantiles(
    start: np.ndarray,
    values: np.ndarray,
    probability: float,
    bins: np.ndarray,
    quantile: np.ndarray,
    count: np.ndarray,
) -> None:
    for trace_index in range(len(quantile)):
        for index in range(BIN_COUNT):
            bins[index] = 0
        total = 0
        for value in values[start[trace_index] : start[trace_index + 1]]:
            if not np.isnan(value):
                bins[int(min(value * BIN_COUNT, BIN_COUNT - 1))] += 1
                total += 1
        index, cumulative_count = 0, bins[0]
        while cumulative_count < probability * total:
            index += 1
            cumulative_count += bins[index]
        quantile[trace_index], count[trace_index] = (index + 0.5) / BIN_COUNT, total
