"""Download roads from OpenStreetMap, only on explicit request."""

import json
import logging

from fleettopics.common.errors import InputError
from fleettopics.pipeline import freshness
from fleettopics.pipeline.context import Context
from fleettopics.sql import files
from fleettopics.steps.layer_import import get_last_source
from fleettopics.steps.roads.store import store_roads
lazy from fleettopics.mapmatch.roads.download import BoundingBox, download_roads, geocode_place

log = logging.getLogger(__name__)

_FIX_SAMPLE_SIZE = 1_000_000
_AUTO_SOURCE_PREFIX = "around the fixes: "


def import_place_roads(context: Context, place: str) -> None:
    """Replace the roads with the current OpenStreetMap roads in and around `place`."""
    with context.measure_step("roads"):
        name, box = geocode_place(place)
        log.info("fetching the roads of %s", name)
        store_roads(context, download_roads(box.add_margin()), f"place: {place}")


def import_roads_around_fixes(context: Context) -> None:
    """Download the bounding box of 99% of the fixes, unless the last download covers it."""
    connection = context.connection
    source = get_last_source(context, "roads") or ""
    previous_box = (
        json.loads(source.removeprefix(_AUTO_SOURCE_PREFIX))
        if source.startswith(_AUTO_SOURCE_PREFIX)
        else None
    )
    states = freshness.read_states(connection)
    if (
        previous_box
        and "load" in states
        and states["roads source"].revision > states["load"].revision
    ):
        return
    ((fix_count,),) = connection.execute("select sum(fixes) from load")
    if not fix_count:
        raise InputError("--roads auto fetches the roads around the fixes: load GPS files first")
    percent = min(100, 100 * _FIX_SAMPLE_SIZE / fix_count)
    (bounds,) = files.execute_file(connection, "roads/fixes_box", percent=percent)
    box = BoundingBox(*bounds)
    if previous_box and BoundingBox(*previous_box).contains(box):
        freshness.mark_current(connection, "roads source", source)
        return
    with context.measure_step("roads"):
        box = box.add_margin()
        log.info("fetching the roads of %.0f km² around the fixes", box.area_km2)
        store_roads(context, download_roads(box), _AUTO_SOURCE_PREFIX + json.dumps(box))
