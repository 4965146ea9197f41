"""Build small OpenStreetMap XML files from ASCII maps."""

from xml.sax.saxutils import quoteattr

CELL_DEGREES = 0.001


def build_osm_xml(ascii_map, ways, relations=(), *, node_tags=None, ways_first=False, sign=1):
    """Return OSM XML with a node for each letter in `ascii_map`. `ways` is {id: (letters, tags)}.

    A relation is (members, tags), with members such as ("from", "way", 1) and ("via", "node", "b").
    A letter that is not in `ascii_map` is a node missing from the extract. `sign` multiplies the
    node and way ids.
    """

    def format_tags(tags):
        return "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in tags.items())

    def get_element_id(ref):
        return sign * (ord(ref) if isinstance(ref, str) else ref)

    node_elements = [
        f'<node id="{get_element_id(letter)}" '
        f'lon="{10 + x * CELL_DEGREES:.7f}" lat="{50 - y * CELL_DEGREES:.7f}">'
        f"{format_tags((node_tags or {}).get(letter, {}))}</node>"
        for y, row in enumerate(ascii_map.strip("\n").splitlines())
        for x, letter in enumerate(row)
        if letter.isalpha()
    ]
    way_elements = [
        f'<way id="{get_element_id(way)}">'
        + "".join(f'<nd ref="{get_element_id(letter)}"/>' for letter in letters)
        + f"{format_tags(tags)}</way>"
        for way, (letters, tags) in ways.items()
    ]
    relation_elements = [
        f'<relation id="{index}">'
        + "".join(
            f'<member role="{r}" type="{t}" ref="{get_element_id(ref)}"/>' for r, t, ref in members
        )
        + f"{format_tags(tags)}</relation>"
        for index, (members, tags) in enumerate(relations, 1)
    ]
    body = way_elements + node_elements if ways_first else node_elements + way_elements
    return '<osm version="0.6">' + "\n".join(body + relation_elements) + "</osm>"
