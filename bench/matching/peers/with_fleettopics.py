"""Adapter for the fleettopics matchers."""

import polars as pl
import shapely

from fleettopics import mapmatch
from fleettopics.mapmatch.roads import Roads


class Peer:
    takes_batches = True

    def __init__(self, directory, settings):
        tables = (
            pl.read_parquet(directory / f"{name}.parquet") for name in ("links", "banned_turns")
        )
        roads = Roads(*tables)
        self.link_ids = roads.links["link_id"]
        self.matcher = getattr(mapmatch, settings["matcher"])(roads)
        self.matcher.match_traces(pl.read_parquet(directory / "fixes-0.parquet")[:3], lines=True)

    def build_request(self, trace, options):
        return trace, options.get("lines", False)

    def match_request(self, request):
        return self.matcher.match_traces(request[0], lines=request[1])

    def parse_response(self, response, positions):
        row = pl.when(pl.col("link_id").is_not_null()).then(
            self.link_ids.search_sorted(response.points["link_id"].fill_null(0))
        )
        positions[:] = response.points.select(
            "lon", "lat", row.alias("row"), "confidence"
        ).to_numpy()
        for line in response.segments.get_column("line", default=[]):
            yield shapely.get_coordinates(shapely.from_wkb(line)).tolist()
