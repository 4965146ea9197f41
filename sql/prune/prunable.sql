select
    coalesce(sum(fix_count) filter (where day < %(before)s), 0)::bigint as fix_count,
    count(*) filter (where day < %(before)s) as day_count,
    min(day) as first_day,
    max(day) filter (where day < %(before)s) as last_day,
    coalesce(max(fix_count) filter (where day < %(before)s), 0) as max_day_fix_count,
    coalesce(sum(fix_count) filter (where day >= %(before)s), 0)::bigint as kept_fix_count,
    count(*) filter (where day >= %(before)s) as kept_day_count,
    coalesce(max(fix_count) filter (where day >= %(before)s), 0) as max_kept_day_fix_count,
    min(day) filter (where day >= %(before)s) as first_kept_day
from fix_day
where day >= (select coalesce(state.frozen_before, '-infinity') from dataset_state as state);
