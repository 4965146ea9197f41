"""Adapter for FMM, through the fastmm package, which takes coordinates in metres."""

import json

import fastmm
import numpy as np
import polars as pl


class Peer:
    def __init__(self, directory, settings):
        self.origin, self.scale = np.array(json.loads((directory / "projection.json").read_text()))
        # FMM's spatial index is 20 times slower on negative coordinates.
        self.origin -= 3
        network = fastmm.Network()
        links = pl.read_parquet(directory / "links.parquet").iter_rows(named=True)
        for n, link in enumerate(links):
            line = self.project_to_metres(np.column_stack([link["lon"], link["lat"]]))
            ends, speed = (link["from_node"], link["to_node"]), link["free_flow_kmh"] / 3.6
            network.add_edge(2 * n, *ends, line, speed)
            if not link["oneway"]:
                network.add_edge(2 * n + 1, *ends[::-1], line[::-1], speed)
        network.finalize()
        mode = getattr(fastmm.TransitionMode, settings.pop("mode"))
        # FMM's table grows quadratically with its bound, so derive that from the fix interval.
        median_interval = pl.col("time").diff().dt.total_seconds().median().over("trace").max()
        seconds = (
            10 + 1.5 * pl.read_parquet(directory / "fixes-0.parquet").select(median_interval).item()
        )
        needed = {
            "max_distance_between_candidates": 35 * seconds,
            "max_time_between_candidates": 2 * seconds,
        }
        settings = {name: min(bound, needed[name]) for name, bound in settings.items()}
        self.network = network
        self.matcher = fastmm.FastMapMatch(network, mode, cache_dir=directory / "table", **settings)

    def project_to_metres(self, lon_lat):
        return list(map(tuple, ((lon_lat - self.origin) * self.scale).tolist()))

    def build_request(self, trace, options):
        points = self.project_to_metres(trace.select("lon", "lat").to_numpy())
        return fastmm.Trajectory.from_xy_tuples(points), options

    def match_request(self, request):
        return self.matcher.match(request[0], **request[1])

    def parse_response(self, response, positions):
        for part in response.subtrajectories:
            if part.error_code != fastmm.MatchErrorCode.SUCCESS or not part.segments:
                continue
            line = []
            for segment in part.segments:
                for end, edge in (segment.p0, segment.edges[0]), (segment.p1, segment.edges[-1]):
                    lon, lat = (end.x, end.y) / self.scale + self.origin
                    positions[end.trajectory_index, :3] = lon, lat, edge.edge_id // 2
                line += [
                    (p.x, p.y) for edge in segment.edges if not edge.reversed for p in edge.points
                ]
            if line:
                yield (np.array(line) / self.scale + self.origin).tolist()
