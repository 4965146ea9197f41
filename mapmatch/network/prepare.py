"""Build the matcher's data structures from `Roads`, and cache the hub labels on disk."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fleettopics.common.temporary import TemporaryDirectory

from ..roads import Roads
from .geometry import NetworkGeometry, build_geometry, sort_links_spatially
from .hub_labels import LABEL_ENTRY, HubLabels, build_labels
from .projection import LocalProjection
from .spatial_index import Grid, build_grid
from .turn_graph import TurnGraph, build_turn_graph, extract_subgraph

MAX_CACHED_NETWORKS = 8
# (max_time_s, slack), most precise first. Drivers' route choice is no more exact than the first
# setting; the others save memory.
PRECISIONS = ((280, 0.03), (240, 0.08), (200, 0.16), (180, 0.3), (160, 0.45), (150, 0.65))
MAX_LABEL_ENTRIES = 90_000_000  # limit on the extrapolated count, which is about 20% too low
SAMPLE_ARC_COUNT = 14_000


class Network(NamedTuple):
    projection: LocalProjection
    geometry: NetworkGeometry
    grid: Grid
    turn_graph: TurnGraph
    labels: HubLabels


def prepare_network(roads: Roads, cache_dir: Path | None) -> Network:
    links = sort_links_spatially(roads.links)
    projection, geometry = build_geometry(links, roads.banned_turns)
    turn_graph = build_turn_graph(links, roads.banned_turns, geometry)
    grid = build_grid(geometry)
    labels = (
        _build_labels_within_limit(turn_graph)
        if cache_dir is None
        else _load_or_build_labels(turn_graph, Path(cache_dir))
    )
    return Network(projection, geometry, grid, turn_graph, labels)


def _build_labels_within_limit(turn_graph: TurnGraph) -> HubLabels:
    """Build labels at the highest of `PRECISIONS` that stays within `MAX_LABEL_ENTRIES`.

    A large network's entry count is extrapolated from a subgraph of `SAMPLE_ARC_COUNT` arcs.
    """
    arc_count = len(turn_graph.start) // 2
    for precision in PRECISIONS:
        if arc_count < 12 * SAMPLE_ARC_COUNT or precision == PRECISIONS[-1]:
            break
        sample_labels = build_labels(
            extract_subgraph(turn_graph, arc_count // 2, SAMPLE_ARC_COUNT), *precision
        )
        if len(sample_labels.entries) / SAMPLE_ARC_COUNT * arc_count <= MAX_LABEL_ENTRIES:
            break
    return build_labels(turn_graph, *precision)


def _load_or_build_labels(turn_graph: TurnGraph, cache_dir: Path) -> HubLabels:
    """Return the labels cached in `cache_dir`, building and saving them on a cache miss.

    Labels dominate the preparation time, and depend only on `turn_graph` and their own code.
    """
    digest = hashlib.sha256(Path(__file__).with_name("hub_labels.py").read_bytes())
    digest.update(repr((PRECISIONS, MAX_LABEL_ENTRIES)).encode())
    for array in turn_graph:
        digest.update(array.data)
    path = cache_dir / f"{digest.hexdigest()[:24]}.labels"
    try:
        with path.open("rb") as file:
            start, entries, steps = (np.load(file) for _ in HubLabels._fields)
        # The .npy format drops the dtype's `align` flag, which would make Numba recompile.
        return HubLabels(start, entries.view(LABEL_ENTRY), steps)
    except OSError, ValueError, EOFError:
        pass  # missing, or truncated by a full disk

    labels = _build_labels_within_limit(turn_graph)
    with suppress(OSError):  # without the cache, the next run only has to rebuild the labels
        _save_labels(labels, path)
    return labels


def _save_labels(labels: HubLabels, path: Path) -> None:
    """Write `labels` to `path` atomically, and keep only the newest `MAX_CACHED_NETWORKS` files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory, "draft")
        with temporary_path.open("wb") as file:
            for array in labels:
                np.save(file, array)
        temporary_path.replace(path)
    cached_paths = sorted(path.parent.glob("*.labels"), key=lambda file: file.stat().st_mtime)
    for old_path in cached_paths[:-MAX_CACHED_NETWORKS]:
        old_path.unlink()
