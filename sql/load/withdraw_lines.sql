with removed as (
    delete from rejection
    where load_id = any(%(load_ids)s::integer[]) and line = any(%(lines)s::integer[])
    returning load_id
)

update load set rejected = load.rejected - counted.row_count
from (
    select removed.load_id, count(*) as row_count from removed
    group by removed.load_id
) as counted
where load.load_id = counted.load_id;
