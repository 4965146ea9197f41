"""The mapping from OpenStreetMap tags to the place kinds used in topic labels."""

from collections.abc import Mapping

# Keys are in priority order: the first that matches gives the kind. '*' matches any other value.
_TAGS_BY_KIND = {
    "aeroway": {"airports": "aerodrome terminal"},
    "railway": {"stations": "station halt"},
    "tourism": {
        "hotels": "hotel hostel motel guest_house apartment",
        "museums": "museum gallery",
        "sights": "attraction zoo aquarium theme_park",
    },
    "amenity": {
        "banks": "bank",
        "bars": "bar pub biergarten nightclub casino",
        "cafés": "cafe ice_cream",
        "cinemas": "cinema",
        "clinics": "clinic doctors dentist",
        "hospitals": "hospital",
        "libraries": "library",
        "markets": "marketplace",
        "pharmacies": "pharmacy",
        "places of worship": "place_of_worship",
        "public buildings": "townhall courthouse police post_office community_centre",
        "restaurants": "restaurant fast_food food_court",
        "schools": "school kindergarten",
        "stations": "bus_station ferry_terminal",
        "theatres": "theatre arts_centre concert_hall",
        "universities": "university college",
        "venues": "conference_centre exhibition_centre events_venue",
    },
    "leisure": {"parks": "park", "sports grounds": "stadium sports_centre fitness_centre"},
    "office": {"offices": "*"},
    "shop": {"shops": "*"},
    "building": {"offices": "office", "hotels": "hotel"},
}
_KINDS_BY_TAG = {
    key: {value: kind for kind, values in kinds.items() for value in values.split()}
    for key, kinds in _TAGS_BY_KIND.items()
}
TAG_KEYS = tuple(_KINDS_BY_TAG)


def classify_place(tags: Mapping[str, str]) -> str | None:
    for key, kinds in _KINDS_BY_TAG.items():
        value = tags.get(key)
        if value not in (None, "no", "vacant") and (kind := kinds.get(value or "", kinds.get("*"))):
            return kind
    return None


def normalize_kind(label: str) -> str:
    """Return the kind for `label` if it is an OpenStreetMap tag value, otherwise `label` itself."""
    value = label.lower().replace(" ", "_")
    if value in ("office", "shop"):
        return f"{value}s"
    return next((kinds[value] for kinds in _KINDS_BY_TAG.values() if value in kinds), label)
