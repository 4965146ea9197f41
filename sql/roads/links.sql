select
    link_id,
    osm_way_id,
    source_id,
    name,
    highway,
    oneway,
    from_node,
    to_node,
    maxspeed_kmh,
    access,
    length_m,
    geom
from link
order by link_id;
