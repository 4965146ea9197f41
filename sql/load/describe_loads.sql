select
    path,
    to_char(fixes, 'FM999,999,999,990') as fixes,
    local_day(first_time, dataset_timezone()) as first_day,
    local_day(last_time, dataset_timezone()) as last_day
from load
where load_id = any(%(load_ids)s::integer[]) and fixes > 0
order by load_id;
