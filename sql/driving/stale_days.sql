-- The vehicle-days on which a changed drive may start, including those with no remaining fixes.
-- Pruned days are excluded, so their scores are kept.
select distinct
    pending.vehicle_id,
    days.day::date as day
from invalidated_range as pending
cross join
    generate_series(
        local_day(pending.from_time - %(after)s, dataset_timezone())::timestamp,
        local_day(pending.to_time + %(before)s, dataset_timezone())::timestamp,
        '1 day'
    ) as days (day)
where
    pending.step = 'styles'
    and days.day >= (select coalesce(frozen_before, '-infinity') from dataset_state);
