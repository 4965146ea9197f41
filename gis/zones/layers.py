"""Zones and places, which are drawn above the roads in the basemap group."""

from fleettopics.gis.metadata import DatasetMetadata
from fleettopics.gis.qgis.layers import Layer, LayerSet
from fleettopics.gis.qgis.symbols import Style, make_marker_symbol, make_outline_symbol
from fleettopics.gis.roads.layers import CITY_GROUP
from fleettopics.sql.database import Connection

ZONE_STYLE = Style(make_outline_symbol("#6b6b6b", 0.25), label_field="name")
PLACE_STYLE = Style(make_marker_symbol("#6b6b6b", 1.2), min_scale=25_000)


def build_layers(connection: Connection, metadata: DatasetMetadata) -> LayerSet:
    return LayerSet(
        [
            Layer("Places", "place", PLACE_STYLE, CITY_GROUP, position=10),
            Layer("Zones", "zone", ZONE_STYLE, CITY_GROUP, position=20, checked=True),
        ],
        default_styles={"zone": ZONE_STYLE, "place": PLACE_STYLE},
    )
