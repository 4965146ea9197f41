-- The vehicle-days to match. Each covers the fixes in (opening cut, closing cut]. A change within
-- cut_window before midnight may move a cut, so it also invalidates the next day.
insert into staged_match_range (vehicle_id, day, from_time, to_time)
with changed as (
    select distinct
        pending.vehicle_id,
        days.day
    from invalidated_range as pending
    cross join
        lateral days_between(pending.from_time, pending.to_time + %(cut_window)s, %(timezone)s)
            as days (day)
    where pending.step = 'match'
)

select
    changed.vehicle_id,
    changed.day,
    opening.moment as from_time,
    closing.moment as to_time
from changed
cross join lateral match_cut(changed.vehicle_id, day_start(changed.day, %(timezone)s)) as opening
cross join
    lateral match_cut(changed.vehicle_id, day_start(changed.day + 1, %(timezone)s)) as closing;

analyze staged_match_range;

select
    pending.day,
    array_agg(pending.vehicle_id order by pending.vehicle_id) as vehicle_ids,
    coalesce(max(fix_day.fix_count), 0) as fixes
from staged_match_range as pending
left join fix_day on pending.day = fix_day.day
group by pending.day
order by pending.day;
