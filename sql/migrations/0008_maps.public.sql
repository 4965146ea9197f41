-- Totals that are too slow to add up each time that a map is drawn.

create table trip_heat (
    fid integer primary key,
    pickups integer not null,
    dropoffs integer not null,
    geom geometry (point, 4326) not null
);

comment on table trip_heat is 'Ends of valid trips in a 100 m cell, over the latest 28 days.';
comment on column trip_heat.fid is 'Key for QGIS.';
comment on column trip_heat.pickups is 'Number of pick-ups.';
comment on column trip_heat.dropoffs is 'Number of drop-offs.';
comment on column trip_heat.geom is 'The middle of the cell.';

-- QGIS looks for a table of this name and shape in each schema.
create table qgis_projects (
    name text primary key,
    metadata jsonb,
    content bytea
);

comment on table qgis_projects is 'QGIS projects: those that run keeps current, and your own.';
comment on column qgis_projects.name is 'The name that QGIS lists.';
comment on column qgis_projects.metadata is 'Who saved it, and when.';
comment on column qgis_projects.content is 'The .qgz file.';
