-- The days whose fixes must move between fix and isolated_fix. A day is substantial if it fails
-- is_tiny_day or has over 1/20 of the largest day's fixes. A day is isolated if no day in its run
-- of consecutive days, or within 7 days of it, is substantial.
with counted as (
    select
        either.day,
        sum(either.fix_count)::bigint as fix_count,
        bool_or(either.is_stored) as has_stored,
        bool_or(not either.is_stored) as has_isolated
    from (
        select day, fix_count, true as is_stored from fix_day
        union all
        select
            local_day(time, (select dataset_timezone())) as day,
            count(*) as fix_count,
            false as is_stored
        from isolated_fix
        group by day
    ) as either
    group by either.day
),

sized as (
    select
        counted.*,
        counted.day - (row_number() over (order by counted.day))::integer as run,
        not is_tiny_day(counted.fix_count)
        or 20 * counted.fix_count > max(counted.fix_count) over () as is_substantial
    from counted
),

classified as (
    select
        sized.*,
        not bool_or(sized.is_substantial) over (partition by sized.run)
        and not bool_or(sized.is_substantial) over (
            order by sized.day
            range between interval '7 days' preceding and interval '7 days' following
        ) as is_isolated
    from sized
)

select day, fix_count, is_isolated
from classified
where
    case when is_isolated then has_stored else has_isolated end
    and day >= (select coalesce(state.frozen_before, '-infinity') from dataset_state as state)
order by day;
