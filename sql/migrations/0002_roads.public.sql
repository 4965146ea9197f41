create table link (
    fid integer primary key,
    link_id bigint not null unique,
    osm_way_id bigint,
    source_id text,
    name text,
    highway text,
    oneway boolean not null,
    from_node bigint not null,
    to_node bigint not null,
    maxspeed_kmh real,
    access text,
    length_m double precision not null,
    geom geometry (linestring, 4326) not null
);
create index on link using gist (geom);

comment on table link is 'A drivable piece of road between two junctions.';
comment on column link.fid is 'Key for QGIS. It changes with the roads; join on link_id.';
comment on column link.link_id is 'Made from the way and its end nodes, so it outlives imports.';
comment on column link.osm_way_id is 'The OpenStreetMap way that the link is a piece of.';
comment on column link.source_id is 'The feature''s own id, where the roads are a line layer.';
comment on column link.name is 'Street name.';
comment on column link.highway is 'Class of road, as OpenStreetMap''s highway tag.';
comment on column link.oneway is 'True if it can be driven only in the direction of geom.';
comment on column link.from_node is 'The junction at the start of geom.';
comment on column link.to_node is 'The junction at the end of geom.';
comment on column link.maxspeed_kmh is 'Speed limit in km/h, where the source has one.';
comment on column link.access is 'Who may use it, such as destination or psv; null for anyone.';
comment on column link.length_m is 'Length in metres.';
comment on column link.geom is 'Centre line.';

create table zone (
    fid integer primary key,
    name text not null unique,
    population double precision,
    geom geometry (multipolygon, 4326) not null
);
create index on zone using gist (geom);

comment on table zone is 'A district. Where two overlap, a point belongs to the smaller.';
comment on column zone.fid is 'Key for QGIS. It changes with the zones; join on name.';
comment on column zone.name is 'The zone''s name.';
comment on column zone.population is 'Inhabitants, where the source has them.';
comment on column zone.geom is 'Outline.';

create table link_hour_days (
    day_type text primary key,
    days integer not null
);

comment on table link_hour_days is 'How many days of each type link_hour covers.';
comment on column link_hour_days.day_type is 'workday (Monday to Friday) or weekend.';
comment on column link_hour_days.days is 'Number of local days.';
