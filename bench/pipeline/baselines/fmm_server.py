"""FMM for best.py, in Python 3.12: `fmm_server.py FILE_DESCRIPTOR PROCESS_COUNT CACHE_DIRECTORY`.

The server receives the links, then replies to each list of traces with their matches. It exits on
receiving None.
"""

import multiprocessing
import sys
from multiprocessing.connection import Connection
from pathlib import Path

import fastmm
import numpy as np
from projection import METRES_PER_DEGREE, SOUTH_WEST, project_to_metres

ACCURATE_SETTINGS = {
    "max_candidates": 16,
    "candidate_search_radius": 100,
    "gps_error": 30,
    "reference_speed": 25,
}
TABLE_BOUND_S = 120  # maximum precomputed travel time; fixes are 40 s apart


def build_matcher(links, cache_directory):
    network = fastmm.Network()
    for index, link in enumerate(links):
        line, ends = (
            project_to_metres(link["lon"], link["lat"]),
            (link["from_node"], link["to_node"]),
        )
        network.add_edge(2 * index, *ends, line, link["kmh"] / 3.6)
        if not link["oneway"]:
            network.add_edge(2 * index + 1, *ends[::-1], line[::-1], link["kmh"] / 3.6)
    network.finalize()
    mode = fastmm.TransitionMode.FASTEST
    return network, fastmm.FastMapMatch(
        network, mode, max_time_between_candidates=TABLE_BOUND_S, cache_dir=cache_directory
    )


def match_trace(lon_lat):
    """Return each fix's edge ID (-1 if unmatched) and its matched longitude and latitude."""
    edges, positions = np.full(len(lon_lat), -1), np.full(lon_lat.shape, np.nan)
    trajectory = fastmm.Trajectory.from_xy_tuples(project_to_metres(*lon_lat.T))
    for part in matcher.match(trajectory, **ACCURATE_SETTINGS).subtrajectories:
        segments = part.segments
        ends = [(segments[0].p0, segments[0].edges[0])] if segments else []
        for end, edge in ends + [(segment.p1, segment.edges[-1]) for segment in segments]:
            edges[end.trajectory_index], positions[end.trajectory_index] = (
                edge.edge_id,
                (end.x, end.y),
            )
    return edges, positions / METRES_PER_DEGREE + SOUTH_WEST


if __name__ == "__main__":
    client = Connection(int(sys.argv[1]))
    network, matcher = build_matcher(client.recv(), Path(sys.argv[3]))
    with multiprocessing.get_context("fork").Pool(int(sys.argv[2])) as pool:
        client.send("ready")
        while (traces := client.recv()) is not None:
            client.send(pool.map(match_trace, traces, 16))
