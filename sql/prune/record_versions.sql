insert into pruned_version (step, first_day, last_day, version)
select state.step, min(fix_day.day) as first_day, max(fix_day.day) as last_day, state.version
from step_state as state, fix_day, dataset_state
where
    state.step = any(%(steps)s::text[])
    and fix_day.day >= coalesce(dataset_state.frozen_before, '-infinity')
    and fix_day.day < %(before)s
group by state.step, state.version;
