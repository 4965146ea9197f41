"""Adapter for OSRM's in-process match service, with its car profile and multi-level Dijkstra."""

import subprocess
from pathlib import Path

import osrm

PACKAGE_DIRECTORY = Path(osrm.__file__).parent


class Peer:
    def __init__(self, directory, settings):
        data = str(directory / "roads.osrm")
        for tool, *arguments in (
            (
                "extract",
                "-p",
                PACKAGE_DIRECTORY / "share/profiles/car.lua",
                directory / "roads.osm.pbf",
            ),
            ("partition", data),
            ("customize", data),
        ):
            subprocess.run(
                [PACKAGE_DIRECTORY / f"bin/osrm-{tool}", "-t", "1", *arguments], check=True
            )
        self.engine = osrm.OSRM(storage_config=data, algorithm="MLD", use_shared_memory=False)

    def build_request(self, trace, options):
        bearings = []
        if options.get("bearing_range"):
            bearings = [
                osrm.Bearing((int(heading) % 360, options["bearing_range"])) if kmh > 5 else None
                for heading, kmh in trace.select("heading", "speed_kmh").iter_rows()
            ]
        return osrm.MatchParameters(
            coordinates=trace.select("lon", "lat").rows(),
            timestamps=trace["time"].dt.epoch("s").to_list(),
            radiuses=[options["radius"]] * trace.height,
            bearings=bearings,
            tidy=options.get("tidy", False),
            geometries="geojson",
            overview="full",
            generate_hints=False,
        )

    def match_request(self, request):
        try:
            return self.engine.Match(request)
        except RuntimeError:  # no match
            return None

    def parse_response(self, response, positions):
        if response is None:
            return
        for n, point in enumerate(response["tracepoints"]):
            if point is not None:
                positions[n, :2] = list(point["location"])
        for matching in response["matchings"]:
            yield [list(point) for point in matching["geometry"]["coordinates"]]
