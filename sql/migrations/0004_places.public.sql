create table place (
    fid integer primary key,
    name text,
    kind text not null,
    geom geometry (point, 4326) not null
);
create index on place using gist (geom);

comment on table place is 'A point of interest.';
comment on column place.fid is 'Key for QGIS. It changes with the places.';
comment on column place.name is 'Its name, where the source has one.';
comment on column place.kind is 'What it is, such as offices or hotels.';
comment on column place.geom is 'Its position, or the middle of its outline.';
