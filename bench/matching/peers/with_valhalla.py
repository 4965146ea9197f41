"""Adapter for Valhalla's Meili matcher, through `trace_attributes`."""

import json
import subprocess
from pathlib import Path

import valhalla
from valhalla.utils import decode_polyline

RESPONSE_ATTRIBUTES = [
    "shape",
    "edge.begin_shape_index",
    "edge.end_shape_index",
    "matched.point",
    "matched.type",
]


class Peer:
    def __init__(self, directory, settings):
        (directory / "tiles").mkdir()
        config = valhalla.get_config("", directory / "tiles")
        config["mjolnir"]["concurrency"] = 1
        config["service_limits"]["trace"].update(max_distance=1e8, max_shape=10**6)
        config["meili"]["default"]["breakage_distance"] = 5000
        self.config = config
        path = directory / "valhalla.json"
        path.write_text(json.dumps(config))
        build = Path(valhalla.__file__).parent / "bin/valhalla_build_tiles"
        subprocess.run([build, "-c", path, directory / "roads.osm.pbf"], check=True)
        self.options = None

    def build_request(self, trace, options):
        if options != self.options:  # sigma_z and beta are read from the configuration only
            self.config["meili"]["default"].update(options)
            self.options, self.actor = options, valhalla.Actor(self.config)
        shape = trace.select("lon", "lat", trace["time"].dt.epoch("s")).to_dicts()
        return json.dumps(
            {
                "shape": shape,
                "costing": "taxi",
                "shape_match": "map_snap",
                "filters": {"action": "include", "attributes": RESPONSE_ATTRIBUTES},
            }
        )

    def match_request(self, request):
        try:
            return self.actor.trace_attributes(request)
        except RuntimeError:  # no match
            return None

    def parse_response(self, response, positions):
        if response is None:
            return
        response = json.loads(response)
        for n, point in enumerate(response["matched_points"]):
            if point["type"] != "unmatched":
                positions[n, :2] = point["lon"], point["lat"]
        shape = decode_polyline(response["shape"], order="lnglat")
        for edge in response["edges"]:
            yield shape[edge["begin_shape_index"] : edge["end_shape_index"] + 1]
