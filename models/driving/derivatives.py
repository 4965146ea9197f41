"""Derivatives of irregularly sampled, noisy series. No estimate spans a gap or a NaN."""

import numpy as np

from fleettopics.common.kernel_cache import compile_kernel

MAX_STEP_S = 6.5
# Noise is estimated in blocks of clock time, so it does not depend on how much data was read.
NOISE_BLOCK_S = 600.0
MAX_BANDWIDTH_S = 5.0


def compute_time_steps(
    seconds: np.ndarray, series: np.ndarray, max_step_s: float = MAX_STEP_S
) -> np.ndarray:
    """Return the seconds since the previous sample: NaN at a series' start and after a gap."""
    step = np.diff(seconds, prepend=np.nan)
    step[(np.diff(series, prepend=series[:1]) != 0) | (step <= 0) | (step > max_step_s)] = np.nan
    return step


def compute_backward_derivative(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Return the backward difference of `values`, divided by `step`."""
    return np.diff(values, prepend=np.nan) / step


def estimate_smoothed_derivative(
    seconds: np.ndarray,
    changes: np.ndarray,
    step: np.ndarray,
    tolerance: float,
    max_second_derivative: float,
) -> np.ndarray:
    """Return the derivative at each sample of a series, given its first differences `changes`.

    The bandwidth is the smallest that reduces the derivative's noise to `tolerance`. The series is
    split where the second derivative exceeds `max_second_derivative` plus a noise margin.
    """
    is_continuous = ~(np.isnan(changes) | np.isnan(step))
    values = np.cumsum(np.where(is_continuous, changes, 0.0))
    noise = _estimate_noise(seconds, values, is_continuous)
    rate = changes / step
    second_derivative = np.abs(compute_backward_derivative(rate, (step + np.roll(step, 1)) / 2))
    is_discontinuity = (
        second_derivative
        > max_second_derivative + 10 * noise / np.fmin(step, np.roll(step, 1)) ** 2
    )
    is_continuous &= ~(is_discontinuity | np.roll(is_discontinuity, -1))
    # The slope under a Gaussian of bandwidth h has variance noise² step / (4 √π h³).
    bandwidth = np.cbrt(noise**2 * np.nan_to_num(step) / (4 * np.sqrt(np.pi) * tolerance**2))
    return _fit_local_slopes(seconds, values, is_continuous, np.minimum(bandwidth, MAX_BANDWIDTH_S))


@compile_kernel()
def _estimate_noise(
    seconds: np.ndarray, values: np.ndarray, is_continuous: np.ndarray
) -> np.ndarray:
    """Estimate the noise's standard deviation from third differences, which cancel the motion."""
    noise = np.zeros(len(values))
    residuals = np.empty(len(values))
    first, residual_count = 0, 0
    for last in range(len(values)):
        if (
            last - first >= 3
            and is_continuous[last]
            and is_continuous[last - 1]
            and is_continuous[last - 2]
        ):
            third_difference, squared_norm = 0.0, 0.0
            for point in range(last - 3, last + 1):
                weight = 1.0
                for other in range(last - 3, last + 1):
                    if other != point:
                        weight /= seconds[point] - seconds[other]
                third_difference += weight * (values[point] - values[last])
                squared_norm += weight * weight
            # A stationary receiver repeats its value, which would bias the estimate.
            if third_difference != 0:
                residuals[residual_count] = abs(third_difference) / np.sqrt(squared_norm)
                residual_count += 1
        if (
            last == len(values) - 1
            or not 0 < seconds[last + 1] - seconds[last] <= MAX_STEP_S
            or seconds[last + 1] // NOISE_BLOCK_S != seconds[last] // NOISE_BLOCK_S
        ):
            block_noise = (
                1.4826 * np.median(residuals[:residual_count]) if residual_count >= 5 else np.nan
            )
            if residual_count < 5 and first > 0 and is_continuous[first]:
                block_noise = noise[first - 1]
            for row in range(first, last + 1):
                noise[row] = block_noise
            first, residual_count = last + 1, 0
    for row in range(len(values) - 2, -1, -1):
        if np.isnan(noise[row]) and is_continuous[row + 1]:
            noise[row] = noise[row + 1]
    for row in range(len(values)):
        if np.isnan(noise[row]):
            noise[row] = 0.0
    return noise


@compile_kernel(error_model="numpy")
def _fit_local_slopes(
    seconds: np.ndarray, values: np.ndarray, is_continuous: np.ndarray, bandwidth: np.ndarray
) -> np.ndarray:
    """Return the slope of a Gaussian-weighted local quadratic fit; NaN near a discontinuity."""
    slopes = np.full(len(values), np.nan)
    for row in range(1, len(values) - 1):
        if not (is_continuous[row] and is_continuous[row + 1]):
            continue
        centre_s = seconds[row]
        first, last = row - 1, row + 1
        while is_continuous[first] and centre_s - seconds[first - 1] <= 3 * bandwidth[row]:
            first -= 1
        while last + 1 < len(values) and is_continuous[last + 1]:
            if seconds[last + 1] - centre_s > 3 * bandwidth[row]:
                break
            last += 1
        if min(centre_s - seconds[first], seconds[last] - centre_s) < 1.5 * bandwidth[row]:
            continue
        sigma = max(
            bandwidth[row], (centre_s - seconds[row - 1]) / 3, (seconds[row + 1] - centre_s) / 3
        )
        s0 = s1 = s2 = s3 = s4 = y0 = y1 = y2 = 0.0
        for point in range(first, last + 1):
            t, y = seconds[point] - centre_s, values[point] - values[row]
            w = np.exp(-0.5 * (t / sigma) ** 2) if last - first > 2 else 1.0
            s0, s1, s2, s3, s4 = s0 + w, s1 + w * t, s2 + w * t**2, s3 + w * t**3, s4 + w * t**4
            y0, y1, y2 = y0 + w * y, y1 + w * y * t, y2 + w * y * t**2
        a, b, c = s2 - s1 * s1 / s0, s3 - s1 * s2 / s0, s4 - s2 * s2 / s0
        slopes[row] = (c * (y1 - s1 * y0 / s0) - b * (y2 - s2 * y0 / s0)) / (a * c - b * b)
    return slopes
