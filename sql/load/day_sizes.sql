-- A day that already has a separate staging table counts as too large to share a partition.
select
    count(*) as day_count,
    case
        when
            exists (
                select 1 from staged_partition
                where is_new and not is_abandoned and end_day = first_day + 1
            )
            then 1e9
        else coalesce(max(fix_count), 0)
    end::bigint as max_fix_count
from fix_day;
