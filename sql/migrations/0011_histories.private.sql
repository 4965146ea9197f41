-- State that makes the results independent of the order of commands.

-- The local days [first_day, end_day) that share a partition in each partitioned table.
create table day_span (
    first_day date primary key,
    end_day date not null
);
insert into day_span (first_day, end_day)
select distinct
    substring(child.relname from '\d{8}')::date as first_day,
    substring(child.relname from '\d{8}')::date + 1 as end_day
from pg_inherits
inner join pg_class as child on pg_inherits.inhrelid = child.oid
where pg_inherits.inhparent = any('{fix, matched_fix, route_segment, stored_trip}'::regclass[]);

-- A table that holds staged rows for one span of a partitioned table.
create table staged_partition (
    staging_id integer generated always as identity (cycle) primary key,
    parent text not null,
    first_day date not null,
    end_day date not null,
    is_new boolean not null,  -- to be attached; otherwise its rows are inserted
    is_abandoned boolean not null default false  -- to be dropped once no backup locks it
);

-- Drop the staging tables that an interrupted run left under the previous naming scheme.
do $$
declare leftover regclass;
begin
    for leftover in
        select oid from pg_class
        where
            relnamespace = quote_ident(current_schema)::regnamespace
            and relkind = 'r' and not relispartition
            and relname ~ '^(fix|matched_fix|route_segment|stored_trip)_\d{8}(_more)?$'
    loop
        execute format('drop table %s', leftover);
    end loop;
end $$;

-- Staged fixes of days with too few rows in their batch for a separate staging table.
create unlogged table staged_fix (like fix);
create index on staged_fix (time);

-- Fixes with outlier dates. They move to `fix` once their day is no longer isolated.
create table isolated_fix (like fix);

-- The number of rows in `fix` by local day. A pruned day keeps its count.
create table fix_day (
    day date primary key,
    fix_count bigint not null
);

alter table dataset_state
add column is_timezone_configured boolean not null default false,
add column pruned_rule text;  -- the trip rule of the pruned days

update dataset_state
set
    pruned_rule = (
        select step_state.settings from step_state
        where step_state.step = 'trips'
    )
where frozen_before is not null;

-- Files with equal digests are distinct loads if their names encode the vehicle or the date.
alter table load drop constraint load_digest_key;
create index on load (digest);
create index on load (continues) where continues is not null;

alter table load
add column timezone text,  -- at the median position
add column has_local_times boolean not null default false,  -- read in the dataset's zone
add column skipped_options jsonb not null default '{}';  -- options meant for other files

update load
set
    timezone = state.timezone,
    has_local_times = coalesce(
        right(load.reading ->> 'time', length(state.timezone) + 3) = 'in ' || state.timezone
        and load.options -> 'timezone' is null
        and load.options -> 'layout_definition' -> 'timezone' is null,
        false
    )
from dataset_state as state;

update load
set
    options = options - 'layout_definition' || jsonb_build_object(
        'layouts', jsonb_build_object(options ->> 'layout', options -> 'layout_definition')
    )
where options -> 'layout_definition' is not null;

-- The load matching each path's content when the path was last passed to a command.
create table load_path (
    path text primary key,
    load_id integer not null references load on delete cascade
);
create index on load_path (load_id);
insert into load_path (path, load_id)
select path, max(load_id) as load_id from load
group by path;

-- The path and options of the last import of roads, zones and places.
create table layer_import (
    kind text primary key,
    path text not null,
    layer text,
    columns jsonb  -- null if unknown
);
insert into layer_import (kind, path)
select split_part(state.step, ' ', 1) as kind, coalesce(max(seen_file.path), '') as path
from step_state as state
left join seen_file on state.settings = seen_file.digest
where state.step like '% source'
group by state.step;

-- Pruning keeps each vehicle's last fixes, hidden from the public views, to compute later trips.
alter table vehicle_name
add column trips_frozen_until timestamptz,  -- trips picked up until then are final
add column fixes_kept_from timestamptz;

-- Days that are already pruned have no such fixes, so the trips that need them are final too.
update vehicle_name
set
    fixes_kept_from = boundary.time,
    trips_frozen_until = (
        select
            coalesce(
                (
                    select max(trip.pickup_time) from stored_trip as trip
                    where
                        trip.vehicle_id = vehicle_name.vehicle_id
                        and trip.pickup_time between kept.time and kept.time + interval '15 minutes'
                        and not exists (
                            select 1 from load
                            where load.has_occupancy or load.has_orders
                        )
                ),
                kept.time,
                boundary.time - interval '1 microsecond'
            )
        from (
            select min(fix.time) as time from fix
            where fix.vehicle_id = vehicle_name.vehicle_id
        ) as kept
    )
from (
    select frozen_before, frozen_before::timestamp at time zone timezone as time from dataset_state
) as boundary
where exists (
    select 1 from stored_vehicle_day as pruned
    where pruned.vehicle_id = vehicle_name.vehicle_id and pruned.day < boundary.frozen_before
);

-- The matched positions of pruned days at which trip_path cuts a link.
create table pruned_position (
    time timestamptz not null,
    position_e7 bigint not null,
    vehicle_id integer not null,
    primary key (vehicle_id, time)
);

-- Links of earlier road imports, which rows that cannot be rematched may still reference.
create table retired_link (
    link_id bigint primary key,
    oneway boolean not null,
    geom geometry (linestring, 4326) not null
);

-- The current links along each retired link. A negative id means travel against the geometry.
create table link_mapping (
    old_link bigint not null,
    new_link bigint not null,
    start_fraction double precision not null,  -- of old_link, in the direction of travel
    length_fraction double precision not null,
    primary key (old_link, new_link)
);

-- The originally matched values of rows that have been remapped to other links. Each remapping
-- starts from these values, so importing a wrong road file loses no data.
alter table route_segment
add column original_links bigint[],
add column original_entered_ms integer[],
add column original_speed_and_occupancy smallint[];

alter table stored_trip
add column original_pickup_link_id bigint,
add column original_dropoff_link_id bigint;

alter table staged_trip
add column original_pickup_link_id bigint,
add column original_dropoff_link_id bigint;

-- Reject the stored fixes that were dated in the future when they were loaded.
create temp table future_load on commit drop as
select load_id, loaded_at + interval '1 day' as max_time from load
where last_time > loaded_at + interval '1 day';

create temp table future_fix on commit drop as
with deleted_current as (
    delete from fix
    using future_load
    where
        fix.load_id = future_load.load_id
        and fix.time > future_load.max_time
        and fix.time > (select min(earliest.max_time) from future_load as earliest)
    returning fix.*
),

deleted_replaced as (
    delete from replaced_fix
    using future_load
    where replaced_fix.load_id = future_load.load_id and replaced_fix.time > future_load.max_time
    returning replaced_fix.*
)

select * from deleted_current
union all
select * from deleted_replaced;

insert into rejection (load_id, line, reason, content)
select
    future_fix.load_id,
    future_fix.line,
    'the time is in the future' as reason,
    concat_ws(',', vehicle_name.vehicle, future_fix.time, future_fix.lon, future_fix.lat) as content
from future_fix
inner join vehicle_name on future_fix.vehicle_id = vehicle_name.vehicle_id;

update load
set
    fixes = load.fixes - moved.row_count,
    rejected = load.rejected + moved.row_count,
    first_time = case when load.fixes > moved.row_count then load.first_time end,
    last_time = greatest(
        (
            select max(fix.time) from fix
            where fix.load_id = load.load_id and fix.time >= load.first_time
        ),
        (
            select max(replaced_fix.time) from replaced_fix
            where replaced_fix.load_id = load.load_id
        ),
        case when load.fixes > moved.row_count then load.first_time end  -- if all are pruned
    )
from (
    select future_fix.load_id, count(*) as row_count from future_fix
    group by future_fix.load_id
) as moved
where load.load_id = moved.load_id;

insert into stale (step, vehicle_id, from_time, to_time)
select steps.step, future_fix.vehicle_id, min(future_fix.time), max(future_fix.time)
from future_fix
cross join (values ('match'), ('trips')) as steps (step)
group by steps.step, future_fix.vehicle_id, future_fix.time::date;

update step_state set revision = nextval('revision')
where step = 'load' and exists (select 1 from future_fix);

-- Use the counts in stored_vehicle_day, unless the trips step has pending changes.
insert into fix_day (day, fix_count)
with pending as (
    select exists(
        select 1 from stale
        where stale.step = 'trips'
    ) as has_changes
)

select stored.day, sum(stored.records) as fix_count
from stored_vehicle_day as stored, dataset_state as state, pending
where stored.day < state.frozen_before or not pending.has_changes
group by stored.day
union all
select (fix.time at time zone state.timezone)::date as day, count(*) as fix_count
from fix, dataset_state as state
where (select pending.has_changes from pending)
group by day;
