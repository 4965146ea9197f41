"""Run a matcher in a subprocess, and install the environment of the peer matchers."""

import asyncio
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import osmium
import polars as pl

from fleettopics.common.geodesy import UNROUNDED_METRES_PER_DEGREE
from fleettopics.mapmatch.network.geometry import estimate_free_flow_kmh
from fleettopics.mapmatch.network.projection import LocalProjection
from fleettopics.mapmatch.roads import Roads

FMM_PACKAGE = "fastmm==0.3.2"
PEER_PACKAGES = [FMM_PACKAGE, "osrm-bindings==26.10.0", "pyvalhalla==3.9.1", "numpy", "polars"]
WORKER = Path(__file__).with_name("peers") / "worker.py"


def install_peer_environment(environment: Path, requirements: list[str] = PEER_PACKAGES) -> Path:
    """Install `requirements` in `environment` once, and return its Python interpreter.

    FMM and OSRM need Python 3.12, which is installed from conda-forge.
    """
    python, marker_file = environment / "bin/python", environment / "installed"
    if not marker_file.exists():
        import rattler

        packages = asyncio.run(rattler.solve(["conda-forge"], ["python=3.12", "pip"]))
        asyncio.run(rattler.install(packages, environment, show_progress=False))
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        marker_file.touch()
    return python


def run_job(
    matcher: str,
    environment: Path,
    settings: dict,
    roads: Roads,
    runs: list[tuple[pl.DataFrame, dict]],
    *,
    scored: bool = True,
) -> dict:
    """Prepare the roads once with `settings`, then match each run's fixes with its options."""
    python = sys.executable if matcher == "fleettopics" else install_peer_environment(environment)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        _write_roads(roads, directory, as_osm=matcher in ("osrm", "valhalla"))
        for index, (fixes, _) in enumerate(runs):
            fixes.drop("true_link", "stop", strict=False).write_parquet(
                directory / f"fixes-{index}.parquet"
            )
        job = {"settings": settings, "options": [options for _, options in runs], "scored": scored}
        (directory / "job.json").write_text(json.dumps(job))
        command = [python, "-O", WORKER, f"with_{matcher}", directory]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(
                f"{matcher} failed:\n{process.stdout[-2000:]}{process.stderr[-2000:]}"
            )
        return pickle.loads((directory / "result.pickle").read_bytes())


def _write_roads(roads: Roads, directory: Path, as_osm: bool) -> None:
    """Write the same links, classes, speed limits and banned turns for every matcher."""
    links = roads.links.with_columns(free_flow_kmh=estimate_free_flow_kmh())
    links.write_parquet(directory / "links.parquet")
    roads.banned_turns.write_parquet(directory / "banned_turns.parquet")
    projection = LocalProjection.from_positions(
        *(links[name].list.first().to_numpy() for name in ("lon", "lat"))
    )
    scale = [projection.metres_per_degree_east, UNROUNDED_METRES_PER_DEGREE]
    (directory / "projection.json").write_text(json.dumps([projection, scale]))
    if as_osm:
        _write_osm(roads, directory / "roads.osm.pbf")


def _write_osm(roads: Roads, path: Path) -> None:
    nodes: dict[object, tuple[int, tuple[float, float]]] = {}
    ways = {}
    for link in roads.links.iter_rows(named=True):
        inner = [(link["link_id"], n) for n in range(len(link["lon"]) - 2)]
        keys = [link["from_node"], *inner, link["to_node"]]
        points = zip(keys, link["lon"], link["lat"], strict=True)
        tags = {
            "highway": link["highway"] or "tertiary",
            "oneway": "yes" if link["oneway"] else "no",
            "name": link["name"],
            "maxspeed": link["maxspeed_kmh"] and f"{link['maxspeed_kmh']:.0f}",
            "access": link["access"] not in (None, "psv") and "destination",
        }
        ways[link["link_id"]] = osmium.osm.mutable.Way(
            id=len(ways) + 1,
            nodes=[nodes.setdefault(key, (len(nodes) + 1, (x, y)))[0] for key, x, y in points],
            tags={key: value for key, value in tags.items() if value},
        )
    with osmium.SimpleWriter(path) as writer:
        for node_id, location in nodes.values():
            writer.add_node(osmium.osm.mutable.Node(id=node_id, location=location))
        for way in ways.values():
            writer.add_way(way)
        for turn_id, (source, via, target) in enumerate(roads.banned_turns.iter_rows(), 1):
            members = [
                ("w", ways[source].id, "from"),
                ("n", nodes[via][0], "via"),
                ("w", ways[target].id, "to"),
            ]
            tags = {"type": "restriction", "restriction": "no_straight_on"}
            writer.add_relation(osmium.osm.mutable.Relation(id=turn_id, members=members, tags=tags))
