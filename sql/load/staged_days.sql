delete from staged_fix
where load_id = any(%(load_ids)s::integer[]);

select
    local_day(time, %(timezone)s) as day,
    count(*) as fix_count,
    is_tiny_day(count(*)) as is_tiny
from staged_fix
group by day;
