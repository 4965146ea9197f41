"""Smooth the positions along a route, and make them non-decreasing."""

import numpy as np

from ..runtime.jit import inlined_kernel

ACCELERATION_NOISE = 1.5  # typical acceleration, in m/s²
SPEED_NOISE_MS = 1.0

# A fix's state estimate and covariance (p is position, v is speed). Isotonic regression stores its
# pools in `sum`, `weight` and `first`.
FILTER_STEP = np.dtype(
    [(name, "f8") for name in ("position", "speed", "pp", "pv", "vv", "sum", "weight")]
    + [("fix_index", "i8"), ("first", "i8")],
    align=True,
)


@inlined_kernel
def smooth_positions(
    fixes: np.ndarray, locations: np.ndarray, noise: float, steps: np.ndarray
) -> None:
    """Apply a Rauch-Tung-Striebel smoother of position and speed to the fixes of `steps`."""
    position = locations[steps[0].fix_index].position
    speed = 0.0
    pp = 1e6
    pv = 0.0
    vv = 400.0
    dt = 0.0
    for index in range(len(steps)):
        step = steps[index]
        fix = fixes[step.fix_index]
        if index:
            dt = fix.time - fixes[steps[index - 1].fix_index].time
            position += speed * dt
            pp, pv, vv = _predict_covariance(pp, pv, vv, dt)
        innovation = locations[step.fix_index].position - position
        # The error is heavy-tailed, so a large innovation increases the measurement variance.
        variance = pp + noise * noise * (
            1 + (innovation * innovation / (9 * (pp + noise * noise))) ** 2
        )
        position, speed = position + pp / variance * innovation, speed + pv / variance * innovation
        pp, pv, vv = pp - pp * pp / variance, pv - pp * pv / variance, vv - pv * pv / variance
        if not np.isnan(fix.speed):
            innovation, variance = fix.speed - speed, vv + (SPEED_NOISE_MS + 0.1 * fix.speed) ** 2
            position = position + pv / variance * innovation
            speed = speed + vv / variance * innovation
            pp, pv, vv = pp - pv * pv / variance, pv - pv * vv / variance, vv - vv * vv / variance
        step.position, step.speed, step.pp, step.pv, step.vv = position, speed, pp, pv, vv

    for index in range(len(steps) - 1, -1, -1):
        step = steps[index]
        if index + 1 < len(steps):
            dt = fixes[steps[index + 1].fix_index].time - fixes[step.fix_index].time
            pp, pv, vv = _predict_covariance(step.pp, step.pv, step.vv, dt)
            position_error = position - step.position - step.speed * dt
            speed_error = speed - step.speed
            determinant = pp * vv - pv * pv
            a = (vv * position_error - pv * speed_error) / determinant
            b = (pp * speed_error - pv * position_error) / determinant
            b += a * dt
            position = step.position + step.pp * a + step.pv * b
            speed = step.speed + step.pv * a + step.vv * b
        location = locations[step.fix_index]
        location.position += min(max(position - location.position, -5 * noise), 5 * noise)


@inlined_kernel
def _predict_covariance(pp: float, pv: float, vv: float, dt: float) -> tuple[float, float, float]:
    q = ACCELERATION_NOISE**2 * dt
    return pp + dt * (2 * pv + dt * (vv + q / 3)), pv + dt * (vv + q / 2), vv + q


@inlined_kernel
def enforce_monotonic_positions(locations: np.ndarray, steps: np.ndarray) -> None:
    """Apply isotonic regression (pool adjacent violators): decreasing positions get their mean."""
    pool_count = 0
    for index in range(len(steps)):
        total, weight, first = locations[steps[index].fix_index].position, 1.0, index
        while (
            pool_count and steps[pool_count - 1].sum * weight > total * steps[pool_count - 1].weight
        ):
            pool_count -= 1
            pool = steps[pool_count]
            total, weight, first = total + pool.sum, weight + pool.weight, pool.first
        steps[pool_count].sum = total
        steps[pool_count].weight = weight
        steps[pool_count].first = first
        pool_count += 1
    for pool in steps[:pool_count]:
        for index in range(pool.first, pool.first + int(pool.weight)):
            locations[steps[index].fix_index].position = pool.sum / pool.weight
