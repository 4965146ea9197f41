-- Return the invalidated ranges of `of_step`, merging a vehicle's ranges that are under 48 hours
-- apart. Distant ranges stay separate, so a late file does not invalidate the days between them.
create or replace function merge_invalidated_ranges(of_step text)
returns table (vehicle_id integer, from_time timestamptz, to_time timestamptz)
language sql stable parallel safe
begin atomic
    with joined as (
        select
            pending.vehicle_id,
            unnest(range_agg(tstzrange(pending.from_time, pending.to_time + interval '48 hours')))
                as span
        from invalidated_range as pending
        where pending.step = of_step
        group by pending.vehicle_id
    )

    select
        joined.vehicle_id,
        lower(joined.span) as from_time,
        upper(joined.span) - interval '48 hours' as to_time
    from joined;
end;
