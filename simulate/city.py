"""Write a synthetic city as an OpenStreetMap file and a layer of districts."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium
import shapely
from osmium.osm.mutable import Node, Way

from .plane import Plane
from .streets import Street, convert_to_metres, generate_streets, is_in_town

TIMEZONE = "America/Chicago"
_PROJECTION = Plane(-99.55, 38.62)  # open farmland, so that a base map shows no real town there
_POINTS_PER_BLOCK = 3
_PLACES_PER_DOMINANT_TAG = 14
_COMMON_TAGS = ("shop=convenience", "amenity=restaurant", "amenity=cafe", "amenity=school")


class District(NamedTuple):
    name: str
    centre: complex  # in street grid coordinates
    population: int
    dominant_tags: tuple[str, ...]  # OpenStreetMap tags


DISTRICTS = (
    District("Exchange", 0j, 9_000, ("office=company", "amenity=bank")),
    District("Old Town", -7 + 0.5j, 16_000, ("amenity=restaurant", "tourism=museum")),
    District("Station Quarter", 6.5 - 1j, 14_000, ("tourism=hotel", "railway=station")),
    District("College Hill", 0.5 + 9j, 27_000, ("amenity=university", "amenity=cafe")),
    District("Infirmary", -11 + 7j, 18_000, ("amenity=hospital", "amenity=pharmacy")),
    District("Northgate", 9 + 7.5j, 31_000, ("shop=clothes", "amenity=cinema")),
    District("Eastfield", 14 - 2j, 22_000, ("office=it", "tourism=hotel")),
    District("Westmead", -14 - 1j, 34_000, ("amenity=school", "leisure=sports_centre")),
    District("South Bank", -7.5 - 9j, 19_000, ("amenity=bar", "amenity=theatre")),
    District("Wharves", 5 - 10.5j, 12_000, ("office=logistics", "shop=furniture")),
)


@dataclass(frozen=True)
class City:
    roads: Path  # includes the points of interest
    zones: Path
    centres: np.ndarray  # each district's (lon, lat), in the order of DISTRICTS


def write_city(directory: Path, *, seed: int = 0) -> City:
    """Write city.osm and districts.geojson to `directory`. `seed` determines their content."""
    rng = np.random.default_rng(seed)
    streets = generate_streets(rng)
    centres = convert_to_metres(np.array([district.centre for district in DISTRICTS]))
    city = City(
        directory / "city.osm", directory / "districts.geojson", _convert_to_lon_lat(centres)
    )
    directory.mkdir(parents=True, exist_ok=True)
    _write_osm(city.roads, streets, _generate_places(rng))
    _write_zones(city.zones, streets, centres)
    return city


def _generate_places(rng: np.random.Generator) -> list[tuple[complex, dict[str, str]]]:
    places = []
    for district in DISTRICTS:
        first, second = district.dominant_tags
        tag_sigmas = [(first, 1.1)] * _PLACES_PER_DOMINANT_TAG * 2 + [
            (second, 1.1)
        ] * _PLACES_PER_DOMINANT_TAG
        for number, (tag, sigma) in enumerate(
            tag_sigmas + [(tag, 3.0) for tag in _COMMON_TAGS] * 3, 1
        ):
            position = district.centre + complex(*rng.normal(0, sigma, 2))
            key, value = tag.split("=")
            name = f"{district.name} {value.replace('_', ' ')} {number}"
            if is_in_town(position):
                places.append((position, {key: value, "name": name}))
    return places


def _write_osm(
    path: Path, streets: list[Street], places: list[tuple[complex, dict[str, str]]]
) -> None:
    node_ids: dict[complex, int] = {}
    ways = []
    for way_id, (tags, junctions) in enumerate(streets, 1):
        steps = range(_POINTS_PER_BLOCK)
        points = [
            a + (b - a) * n / _POINTS_PER_BLOCK for a, b in pairwise(junctions) for n in steps
        ]
        nodes = [
            node_ids.setdefault(point, len(node_ids) + 1) for point in [*points, junctions[-1]]
        ]
        ways.append(Way(id=way_id, nodes=nodes, tags=tags))
    untagged: dict[str, str] = {}
    points_and_tags = [(point, untagged) for point in node_ids] + places
    locations = _convert_to_lon_lat(
        convert_to_metres(np.array([point for point, _ in points_and_tags]))
    )
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        for index, (_, tags) in enumerate(points_and_tags):
            writer.add_node(Node(id=index + 1, location=tuple(locations[index]), tags=tags))
        for way in ways:
            writer.add_way(way)


def _write_zones(path: Path, streets: list[Street], centres: np.ndarray) -> None:
    junctions = convert_to_metres(np.concatenate([street.junctions for street in streets]))
    boundary = shapely.multipoints(_convert_to_lon_lat(junctions)).convex_hull.buffer(
        0.001, quad_segs=2
    )
    seeds = shapely.points(_convert_to_lon_lat(centres))
    cells = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=boundary).geoms
    features = [
        {
            "type": "Feature",
            "properties": {"name": district.name, "population": district.population},
            "geometry": (
                next(cell for cell in cells if cell.contains(seed)) & boundary
            ).__geo_interface__,
        }
        for district, seed in zip(DISTRICTS, seeds, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _convert_to_lon_lat(positions: np.ndarray) -> np.ndarray:
    return np.column_stack(_PROJECTION.unproject_to_degrees(positions))
