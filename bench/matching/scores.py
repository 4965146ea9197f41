"""Accuracy metrics. They use only geometry, so that they apply to every matcher."""

import numpy as np
import polars as pl
import shapely
from cases import build_link_lines

from fleettopics.mapmatch.network.projection import LocalProjection
from fleettopics.mapmatch.roads import Roads

CONFIDENCE_BANDS = ((0.55, 0.65), (0.75, 0.85), (0.925, 0.975))


def _project_to_metres(projection: LocalProjection, lon_lat: np.ndarray) -> np.ndarray:
    return np.stack(projection.project(lon_lat[..., 0], lon_lat[..., 1]), axis=-1)


def is_on_true_link(fixes: pl.DataFrame, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Return whether each matched position is within 1 m of its true link; False if unmatched."""
    projection = LocalProjection.from_positions(fixes["lon"].to_numpy(), fixes["lat"].to_numpy())
    links = shapely.transform(
        shapely.from_wkt(fixes["true_link"].to_numpy()),
        lambda coordinates: _project_to_metres(projection, coordinates),
    )
    positions = np.nan_to_num(np.column_stack([lon, lat]))
    return shapely.dwithin(links, shapely.points(_project_to_metres(projection, positions)), 1)


def move_inside_link(
    roads: Roads, row: np.ndarray, lon: np.ndarray, lat: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move each position 1.5 m inside its reported link, because a junction lies on several."""
    projection = LocalProjection(np.nanmedian(lon), np.nanmedian(lat))
    lines = build_link_lines(roads)[np.nan_to_num(row).astype(int)]
    lines = shapely.transform(
        lines, lambda coordinates: _project_to_metres(projection, coordinates)
    )
    points = shapely.points(*np.nan_to_num(projection.project(lon, lat)))
    length = shapely.length(lines)
    margin = np.minimum(1.5, length / 2)
    offset = np.clip(shapely.line_locate_point(lines, points), margin, length - margin)
    x, y = shapely.get_coordinates(shapely.line_interpolate_point(lines, offset)).T
    return projection.unproject(np.where(np.isnan(row), np.nan, x), y)


def compute_calibration(
    confidence: np.ndarray, is_correct: np.ndarray
) -> list[tuple[float, float]]:
    """Return the mean confidence and the accuracy in each of `CONFIDENCE_BANDS`."""
    bands = ((low <= confidence) & (confidence < high) for low, high in CONFIDENCE_BANDS)
    return [(float(confidence[band].mean()), float(is_correct[band].mean())) for band in bands]


def compute_route_mismatch(true_route: np.ndarray, paths: list[list]) -> tuple[float, float]:
    """Return Newson and Krumm's mismatch (metres added or omitted) and the true route's length."""
    projection = LocalProjection(*true_route[0, 0])
    true_edges, traversal_counts = np.unique(
        _project_to_metres(projection, true_route), axis=0, return_counts=True
    )
    true_vectors = true_edges[:, 1] - true_edges[:, 0]
    expected_m = np.hypot(*true_vectors.T) * traversal_counts

    steps = [np.stack([path[:-1], path[1:]], axis=1) for path in paths if len(path) > 1]
    driven = _project_to_metres(projection, np.concatenate([true_route[:0], *steps]))
    driven_vectors = driven[:, 1] - driven[:, 0]
    length = np.hypot(*driven_vectors.T)
    lines = shapely.linestrings(true_edges)
    step, edge = shapely.STRtree(lines).query(shapely.points(driven.mean(axis=1)), "dwithin", 0.3)
    is_same_direction = (driven_vectors[step] * true_vectors[edge]).sum(axis=1) > 0
    step, first = np.unique(step[is_same_direction], return_index=True)
    matched_m = np.bincount(edge[is_same_direction][first], length[step], len(true_edges))
    return np.abs(matched_m - expected_m).sum() + length.sum() - length[
        step
    ].sum(), expected_m.sum()
