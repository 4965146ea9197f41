-- The spells to recompute: those that end at a changed trip or at the next trip after it.
insert into staged_spell_range (vehicle_id, first_pickup, from_time, last_pickup)
with joined as (
    select
        changed.vehicle_id,
        unnest(range_agg(tstzrange(changed.from_time, coalesce((
            select min(trip.pickup_time) from stored_trip as trip
            where trip.vehicle_id = changed.vehicle_id and trip.pickup_time > changed.to_time
        ), changed.to_time), '[]'))) as span
    from merge_invalidated_ranges('summaries') as changed
    group by changed.vehicle_id
)

select
    joined.vehicle_id,
    coalesce((
        select max(trip.pickup_time) from stored_trip as trip
        where trip.vehicle_id = joined.vehicle_id and trip.pickup_time < lower(joined.span)
    ), lower(joined.span)) as first_pickup,
    lower(joined.span) as from_time,
    upper(joined.span) as last_pickup
from joined;

analyze staged_spell_range;

select distinct vehicle_id from staged_spell_range
order by vehicle_id;
