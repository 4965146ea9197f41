"""Generate the synthetic city's streets: a warped grid with a river, parks and a one-way core.

Grid coordinates are complex numbers: column + 1j * row, with 0 at the centre.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

COLUMNS, ROWS = 18, 14  # on each side of the centre
_BLOCK_M = 190.0
_CORE_BLOCKS = 4  # blocks from the centre within which side streets are one-way
_PARKS = ((-3.5 + 5.5j, 1.2), (10.5 + 2.5j, 1.7), (-2.5 - 10.5j, 1.2))  # centre, radius
_STREET_NAMES = (
    "Alder Aspen Beech Birch Cedar Cherry Chestnut Cypress Elder Elm Fir Hawthorn Hazel Holly "
    "Juniper Larch Laurel Linden Magnolia Maple Myrtle Oak Olive Pine Poplar Rowan Spruce Walnut "
    "Willow"
)
_AVENUE_NAMES = (
    "Anchor Baker Bell Brewer Canal Carter Chandler Chapel Cooper Corn Draper Dyer Ferry Forge "
    "Foundry Garden Glover Granary Market Mason Mercer Mill Mint Orchard Potter Quarry Rope "
    "Saddler Salt Silver Spice Tanner Thatcher Tower Vine Weaver Wool"
)


class Street(NamedTuple):
    tags: dict[str, str]
    junctions: list[complex]  # consecutive junctions, in the direction of travel if one-way


def generate_streets(rng: np.random.Generator) -> list[Street]:
    streets = []
    for tags, junctions in _generate_lines():
        block_exists = [
            _should_build_block(a, b, tags["highway"], rng) for a, b in pairwise(junctions)
        ]
        for exists, run in groupby(range(len(block_exists)), key=block_exists.__getitem__):
            if exists:
                blocks = list(run)
                streets.append(Street(tags, junctions[blocks[0] : blocks[-1] + 2]))
    return streets


def convert_to_metres(position: np.ndarray) -> np.ndarray:
    """Warp the grid to metres: small straight blocks at the centre, larger curved ones outside."""
    relative_radius = np.abs(position) / COLUMNS
    warp = np.sin(position.imag / 3.7 + 1) + 1j * np.sin(position.real / 4.3)
    return (
        (position * (0.85 + 0.25 * relative_radius) + 1.1 * relative_radius * warp)
        * _BLOCK_M
        * np.exp(0.2j)
    )


def is_in_town(position: complex) -> bool:
    boundary_radius = 1 + 0.07 * np.sin(5 * np.angle(position))
    is_inside = abs(complex(position.real / COLUMNS, position.imag / ROWS)) < boundary_radius
    return is_inside and all(abs(position - centre) > radius for centre, radius in _PARKS)


def _generate_lines() -> Iterator[tuple[dict[str, str], list[complex]]]:
    columns, rows = range(-COLUMNS, COLUMNS + 1), range(-ROWS, ROWS + 1)
    for row, name_prefix in zip(rows, _STREET_NAMES.split(), strict=True):
        yield from _generate_grid_line(
            f"{name_prefix} Street", row, [complex(column, row) for column in columns]
        )
    for column, avenue_prefix in zip(columns, _AVENUE_NAMES.split(), strict=True):
        yield from _generate_grid_line(
            f"{avenue_prefix} Avenue", column, [complex(column, row) for row in rows]
        )
    for (name, east), side in product((("Sunrise", 1), ("Sunset", -1)), (1, -1)):
        tags = {"highway": "primary", "name": f"{name} Boulevard", "maxspeed": "60"}
        yield tags, [side * step * complex(east, 1) for step in range(_CORE_BLOCKS, ROWS)]


def _generate_grid_line(
    name: str, number: int, junctions: list[complex]
) -> Iterator[tuple[dict[str, str], list[complex]]]:
    if number % 4 == 0:
        highway, limit = ("primary", "60") if number % 8 == 0 else ("secondary", "50")
        yield {"highway": highway, "name": name, "maxspeed": limit}, junctions
        return
    tags = {"highway": "residential", "name": name, "maxspeed": "30"}
    if abs(number) > _CORE_BLOCKS:
        yield tags, junctions
        return
    start, end = len(junctions) // 2 - _CORE_BLOCKS, len(junctions) // 2 + _CORE_BLOCKS
    yield tags, junctions[: start + 1]
    yield tags | {"oneway": "yes"}, junctions[start : end + 1][:: 1 if number % 2 else -1]
    yield tags, junctions[end:]


def _should_build_block(
    start: complex, end: complex, highway: str, rng: np.random.Generator
) -> bool:
    if not (is_in_town(start) and is_in_town(end)):
        return False
    river_offsets = [
        position.imag + 6 - 2.2 * np.sin(position.real / 5 + 2.6) for position in (start, end)
    ]
    is_at_river = river_offsets[0] * river_offsets[1] < 0 or min(np.abs(river_offsets)) < 0.45
    if is_at_river:
        return highway == "primary" or (highway == "secondary" and start.real == end.real)
    return highway != "residential" or abs(start) < 7 or rng.random() > 0.13
