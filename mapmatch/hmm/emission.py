"""The emission model: the likelihood of a fix given each nearby link."""

import numpy as np

from ..network.spatial_index import MAX_SEGMENT_LENGTH_M, Grid
from ..runtime.jit import inlined_kernel
from .observations import MIN_MOVING_SPEED_MS

RESTRICTED_PRIOR = 0.3
# Vehicles queue this far before a junction, in both San Francisco's and Porto's real fixes.
QUEUE_OFFSET_M, QUEUE_SCALE_M = 20.0, 8.0
TOTAL_ERROR_MASS = 16 / 15

NEARBY_LINK = np.dtype(
    [
        ("link", "i4"),
        ("squared_distance", "f4"),  # squared distance from the fix to the link's nearest point
        ("offset", "f4"),  # metres along the link to that point
        ("x", "f4"),  # position of that point relative to the fix
        ("y", "f4"),
        ("position_likelihood", "f4"),  # likelihood of the fix's position alone
        ("forward_likelihood", "f4"),  # likelihood of all observations, per direction
        ("reverse_likelihood", "f4"),
    ],
    align=True,
)


@inlined_kernel
def integrate_error_density(offset: float, spread: float) -> float:
    """Return spread³ × the integral of (spread + s²) ** -3.5 from 0 to `offset`.

    The result lies within ±`TOTAL_ERROR_MASS` / 2. A fix's error is bivariate Student's t with 5
    degrees of freedom, and this is its mass along a straight line. `spread` is 5 noise² plus the
    squared distance from that line.
    """
    u = offset / np.sqrt(spread + offset * offset)
    return u * (np.float32(1) - u * u * (np.float32(2 / 3) - u * u * np.float32(1 / 5)))


@inlined_kernel
def find_nearby_links(
    grid: Grid,
    anchor: np.record,
    fix: np.record,
    trace: np.record,
    radius: float,
    nearby_links: np.ndarray,
) -> int:
    """Fill `nearby_links` with the links within `radius` of `anchor`, and return their count.

    The position and heading likelihoods are integrated along each link.
    """
    layout, start, line_segments = grid
    cell_size, column_count, row_count = layout[2], layout[3], layout[4]
    column, row = (anchor.x - layout[0]) / cell_size, (anchor.y - layout[1]) / cell_size
    cell_radius = (radius + MAX_SEGMENT_LENGTH_M / 2) / cell_size
    anchor.nearest_distance = np.inf
    if not (
        -cell_radius < column < column_count + cell_radius
        and -cell_radius < row < row_count + cell_radius
    ):
        return 0
    west, east = int(max(column - cell_radius, 0)), int(min(column + cell_radius, column_count - 1))
    x, y, squared_radius = np.float32(anchor.x), np.float32(anchor.y), np.float32(radius * radius)
    noise_spread, one = np.float32(5 * trace.noise**2), np.float32(1)
    concentration = np.float32(0.4 / trace.heading_noise**2)
    # The heading likelihood's floor is higher if the speed is unknown: the vehicle may be at rest.
    heading_floor = np.float32(0.05 if np.isnan(fix.speed) else 0.001)
    count, min_squared_distance = 0, np.float32(np.inf)
    for grid_row in range(
        int(max(row - cell_radius, 0)), int(min(row + cell_radius, row_count - 1)) + 1
    ):
        for index in range(
            start[grid_row * int(column_count) + west],
            start[grid_row * int(column_count) + east + 1],
        ):
            segment = line_segments[index]
            dx, dy = x - segment.x, y - segment.y
            along = dx * segment.east + dy * segment.north
            across = dx * segment.north - dy * segment.east
            foot_offset = min(max(along, -segment.half_length), segment.half_length)
            squared_distance = across * across + (along - foot_offset) * (along - foot_offset)
            if squared_distance > squared_radius:
                continue
            slot = count - 1
            while slot >= 0 and nearby_links[slot].link != segment.link:
                slot -= 1
            if slot < 0:
                slot = count if count < len(nearby_links) else _find_farthest_slot(nearby_links)
                count = max(count, slot + 1)
                entry = nearby_links[slot]
                entry.link, entry.squared_distance = segment.link, np.inf
                entry.position_likelihood = entry.forward_likelihood = entry.reverse_likelihood = 0
            entry = nearby_links[slot]
            if squared_distance < entry.squared_distance:
                entry.squared_distance = squared_distance
                entry.offset = segment.offset + foot_offset
                entry.x, entry.y = foot_offset * segment.east - dx, foot_offset * segment.north - dy
            if squared_distance < min_squared_distance:
                min_squared_distance = squared_distance
                anchor.heading_sine = abs(fix.east * segment.north - fix.north * segment.east)

            spread = noise_spread + across * across
            mass = integrate_error_density(segment.half_length - along, spread)
            mass += integrate_error_density(segment.half_length + along, spread)
            mass = max(mass, np.float32(1e-7)) * (noise_spread / spread) ** 3
            entry.position_likelihood += mass
            if np.isnan(fix.east):
                entry.forward_likelihood += mass
                entry.reverse_likelihood += mass
            else:
                cosine = fix.east * segment.east + fix.north * segment.north
                entry.forward_likelihood += mass * (
                    heading_floor + one / (one + (one - cosine) * concentration) ** 3
                )
                entry.reverse_likelihood += mass * (
                    heading_floor + one / (one + (one + cosine) * concentration) ** 3
                )
    anchor.nearest_distance = np.sqrt(min_squared_distance)
    return count


@inlined_kernel
def _find_farthest_slot(nearby_links: np.ndarray) -> int:
    farthest = 0
    for slot in range(len(nearby_links)):
        if nearby_links[slot].squared_distance > nearby_links[farthest].squared_distance:
            farthest = slot
    return farthest


@inlined_kernel
def compute_queue_weight(fix: np.record, min_speed: float, interval: float) -> float:
    """Return the prior mass of the queue at a link's end, in equivalent metres of road.

    `min_speed` is the lower of the speeds to the two adjacent fixes. The longer `interval` is, the
    less a high `min_speed` rules out a queue.
    """
    if fix.occupancy_changed:
        return 80.0
    if np.isnan(fix.speed):
        return 2 + min(0.15 * interval, 12) + 90 / (1 + (min_speed / 1.5) ** 2)
    return 400.0 if fix.speed < MIN_MOVING_SPEED_MS else 3.0


@inlined_kernel
def apply_link_priors(
    links: np.ndarray, nearby_links: np.ndarray, fix: np.record, noise: float, queue_weight: float
) -> np.float32:
    """Multiply the likelihoods by the access, speed and queue priors. Return the maximum."""
    noise_spread = np.float32(5 * noise**2)
    queue_spread = noise_spread + np.float32(5 * QUEUE_SCALE_M**2)
    queue_height = np.float32(queue_weight * TOTAL_ERROR_MASS / np.sqrt(queue_spread))
    max_likelihood = np.float32(0)
    for entry in nearby_links:
        link = links[entry.link]
        prior = RESTRICTED_PRIOR if link.restricted else 1.0
        if fix.occupancy_changed:
            prior *= min(link.pace * 14, 1) ** 6  # pick-ups and drop-offs are rare on fast roads
        if fix.speed > MIN_MOVING_SPEED_MS:
            prior *= 0.02 + 1 / (1 + (fix.speed * link.pace / 1.3) ** 6)
        queue_ratio = (
            queue_height
            * (noise_spread / (noise_spread + entry.squared_distance)) ** 3
            / entry.position_likelihood
        )
        queue_offset = min(np.float32(QUEUE_OFFSET_M), np.float32(0.4) * link.length)
        at_end = (
            queue_spread / (queue_spread + (link.length - queue_offset - entry.offset) ** 2)
        ) ** 3
        at_start = (queue_spread / (queue_spread + (queue_offset - entry.offset) ** 2)) ** 3
        entry.forward_likelihood *= prior * (1 + queue_ratio * at_end)
        entry.reverse_likelihood *= 0 if link.oneway else prior * (1 + queue_ratio * at_start)
        max_likelihood = max(max_likelihood, entry.forward_likelihood, entry.reverse_likelihood)
    return max_likelihood
