-- Fixes, matches and trips, and the state that keeps them up to date. Large tables have one
-- partition per local day, and their columns are ordered widest first so that rows pack tightly.

create table stored_format (
    version integer not null,
    definitions text not null  -- digest of the views' and functions' source
);
insert into stored_format (version, definitions) values (0, '');

create table dataset_state (
    timezone text,
    frozen_before date  -- the days before this one are pruned
);
insert into dataset_state default values;

-- A step is stale while one that it reads has a higher revision.
create sequence revision;
create table step_state (
    step text primary key,
    revision bigint not null,
    settings text not null,
    refreshed_at timestamptz not null
);

-- What a step has to redo.
create table stale (
    step text not null,
    vehicle_id integer not null,
    from_time timestamptz not null,
    to_time timestamptz not null
);

create table run (
    run_id integer generated always as identity primary key,
    command text not null,
    started_at timestamptz not null default now(),
    finished_at timestamptz,
    outcome text not null default 'running',
    message text,
    step_seconds jsonb not null default '{}'
);

-- Spares hashing a file again while its size and times are the same.
create table seen_file (
    path text primary key,
    stamp text not null,
    digest text not null
);

create sequence load_order as integer;
create table load (
    load_id integer primary key,  -- the higher wins where two loads disagree
    path text not null,
    digest text not null unique,
    head text not null,  -- digest of the first two lines, which a file keeps as it grows
    size_bytes bigint not null,
    continues integer,  -- the load of this file before it grew
    last_line integer not null,
    options jsonb not null,
    reading jsonb not null,
    fixes bigint not null,
    rejected bigint not null,
    pruned bigint not null,
    first_time timestamptz,
    last_time timestamptz,
    has_occupancy boolean not null,
    has_orders boolean not null,
    loaded_at timestamptz not null default now()
);
create index on load (path);
create index on load (head);

create table vehicle_name (
    vehicle_id integer generated always as identity (maxvalue 2097151) primary key,
    vehicle text not null unique
);

create table fix (
    time timestamptz not null,
    lon double precision not null,
    lat double precision not null,
    vehicle_id integer not null,
    load_id integer not null,
    line integer not null,
    speed_kmh real,
    heading real,
    occupied boolean,
    order_id text,
    driver text
) partition by range (time);
create unique index on fix (vehicle_id, time) with (fillfactor = 100);
create index on fix using gist ((st_point(lon, lat, 4326)::geometry (point, 4326)))
with (fillfactor = 100);

-- Fixes that a later row with the same vehicle and time took the place of.
create table replaced_fix (like fix);
create index on replaced_fix (vehicle_id, time);

create table rejection (
    load_id integer not null,
    line integer not null,
    reason text not null,
    content text not null
);
create index on rejection (load_id);

create table banned_turn (
    from_link bigint not null,
    via_node bigint not null,
    to_link bigint not null
);

create table unmatched_reason (
    reason_id smallint primary key,
    reason text not null
);

create table matched_fix (
    time timestamptz not null,
    vehicle_id integer not null,
    step_m real,  -- along the route from the segment's previous fix
    position_e7 bigint,  -- longitude in the high half and latitude in the low, in 1e-7 degrees
    link_id bigint,
    distance_cm smallint,
    confidence_e4 smallint,
    reason_id smallint not null,  -- -1 if matched: a null would widen the row's header
    forward boolean
) partition by range (time);
create unique index on matched_fix (vehicle_id, time) with (fillfactor = 100);

-- A connected stretch of route. Its arrays have an element per link driven.
create table route_segment (
    start_time timestamptz not null,
    end_time timestamptz not null,
    vehicle_id integer not null,
    links bigint[] not null,  -- negative where driven against the link's geometry
    entered_ms integer[] not null,  -- since start_time
    -- km/h (1023 if unknown) times 4, plus 0 if vacant, 1 if occupied and 2 if unknown
    speed_and_occupancy smallint[] not null
) partition by range (start_time);
create index on route_segment (vehicle_id, start_time);

create sequence trip_fid as integer cycle;
create table stored_trip (
    trip_id bigint not null,
    pickup_time timestamptz not null,
    dropoff_time timestamptz not null,
    pickup_local_time timestamp not null,
    dropoff_local_time timestamp not null,
    pickup_link_id bigint,
    dropoff_link_id bigint,
    distance_m double precision not null,
    fid integer not null,
    vehicle_id integer not null,
    driven_m real,
    pickup_confidence real,
    dropoff_confidence real,
    dropoff_unseen boolean not null,  -- first seen after a silence, and away from the last fix
    reason text,
    pickup_zone text,
    dropoff_zone text,
    order_id text,
    driver text,
    pickup_geom geometry (point, 4326) not null,
    dropoff_geom geometry (point, 4326) not null,
    geom geometry (linestring, 4326) not null
) partition by range (pickup_time);
create index on stored_trip (vehicle_id, pickup_time);
create index on stored_trip (trip_id);
create index on stored_trip (fid);
create index on stored_trip (dropoff_time);
create index on stored_trip using gist (pickup_geom);
create index on stored_trip using gist (dropoff_geom);
create index on stored_trip using gist (geom);

create table stored_vehicle_day (
    day date not null,
    vehicle_id integer not null,
    records integer not null,
    first_time timestamptz not null,
    last_time timestamptz not null,
    hours double precision not null,
    occupied_hours double precision,
    matched integer not null,
    driven_km double precision,
    trips integer not null default 0,
    valid_trips integer not null default 0,
    primary key (day, vehicle_id)
);
create index on stored_vehicle_day (vehicle_id, day);

-- A day's passes over links, packed for fleettopics.models.traffic.link_hours.
create table day_passes (
    day date not null,
    shard integer not null,
    link_ids bytea not null,
    counts bytea not null,
    codes bytea not null,
    primary key (day, shard)
);

-- A row per link, with an array element per slot that has passes.
create table link_slots (
    link_id bigint primary key,
    slots smallint[] not null,  -- ((weekend * 3 + occupancy) * 2 + forward) * 24 + hour
    passes integer[] not null,
    median_speed_kmh real[] not null
);

-- Workers fill these, and one transaction publishes them.
create unlogged table staged_job (job text primary key, result jsonb);
create unlogged table staged_rejection (like rejection);
create unlogged table staged_replaced_fix (like fix);
create unlogged table staged_trip (like stored_trip);
create unlogged table staged_vehicle_day (like stored_vehicle_day including defaults);
create unlogged table staged_range (
    vehicle_id integer not null,
    day date,
    from_time timestamptz not null,
    to_time timestamptz not null
);
create index on staged_range (day, vehicle_id);
create index on staged_trip (pickup_time);
