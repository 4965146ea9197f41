-- Counts of valid trips, kept by day so that a refresh costs what changed.

create table stored_trip_hour (
    day date not null,
    hour integer not null,
    distance_class integer not null,  -- 0 to 3, cut at 1, 7 and 20 km
    trips integer not null,
    primary key (day, hour, distance_class)
);

create table stored_trip_distance (
    day date not null,
    from_m integer not null,
    trips integer not null,
    primary key (day, from_m)
);

create table stored_distance_fit (
    day date unique nulls not distinct,  -- null for all days together
    trips bigint not null,
    exponent double precision not null,
    exponent_error double precision,
    cutoff_km double precision,
    cutoff_error_km double precision,
    largest_gap double precision not null,
    largest_gap_at_km double precision not null,
    misplaced_share double precision not null,
    fitted_trips real[] not null  -- an element per 100 m, from 0 m
);

create table stored_day_pickups (
    day date primary key,
    link_ids bigint[] not null,
    hours smallint[] not null
);

-- In the two tables of flows, the empty name stands for anywhere outside the zones.
create table stored_zone_flow_day (
    day date not null,
    hour integer not null,
    trips integer not null,
    origin text not null,
    destination text not null
);
create index on stored_zone_flow_day (day);

create table stored_zone_flow (
    fid integer generated always as identity (cycle) unique,
    hour integer not null,
    trips integer not null,
    day_type text not null,
    origin text not null,
    destination text not null,
    primary key (origin, destination, day_type, hour)
) with (fillfactor = 70);

create table zone_anchor (
    name text primary key,
    geom geometry (point, 4326) not null
);

create table stored_vacant_spell (
    start_time timestamptz not null,
    end_time timestamptz not null,
    local_time timestamp not null,
    previous_trip_id bigint not null,
    next_trip_id bigint not null,
    from_link_id bigint,
    to_link_id bigint,
    vehicle_id integer not null,
    driven_m real,
    in_service boolean not null,
    from_zone text,
    to_zone text
);
create index on stored_vacant_spell (vehicle_id, end_time);
create index on stored_vacant_spell using brin (local_time);

create unlogged table staged_vacant_spell (like stored_vacant_spell);
create unlogged table staged_spell_range (
    vehicle_id integer not null,
    first_pickup timestamptz not null,
    from_time timestamptz not null,
    last_pickup timestamptz not null
);

-- A row per link. The arrays have an element per hour of a workday, then of a weekend day.
create table stored_link_advice (
    link_id bigint primary key,
    all_pickups integer not null,
    all_vacant_passes integer not null,
    pickups integer[] not null,
    vacant_passes integer[] not null,
    pickups_per_pass real[] not null,
    vacant_per_hour real[] not null
);

create table advice_hours (
    slot integer primary key,  -- of those arrays, from 1
    day_type text not null,
    hour integer not null,
    days integer not null
);
