-- The time ranges that fixes.sql, drivers.sql, trips.sql and vehicles.sql read. Overlapping ranges
-- are merged.
create temporary table if not exists style_span (
    vehicle_id integer,
    from_time timestamptz,
    to_time timestamptz
);
delete from style_span;

insert into style_span (vehicle_id, from_time, to_time)
select
    joined.vehicle_id,
    lower(joined.span) as from_time,
    upper(joined.span) as to_time
from (
    select
        asked.vehicle_id,
        unnest(range_agg(tstzrange(asked.from_time, asked.to_time))) as span
    from
        unnest(
            %(vehicle_ids)s::integer[], %(from_times)s::timestamptz[], %(to_times)s::timestamptz[]
        )
            as asked (vehicle_id, from_time, to_time)
    group by asked.vehicle_id
) as joined;

analyze style_span;
