select
    state.timezone,
    state.is_timezone_configured as is_configured,
    day_start(state.frozen_before, state.timezone) as frozen_until,
    (
        select load.timezone from load
        where load.fixes > 0
        group by load.timezone
        order by sum(load.fixes) desc, load.timezone asc
        limit 1
    ) as majority_timezone,
    (select coalesce(sum(load.size_bytes), 0)::bigint from load) as loaded_bytes
from dataset_state as state;
