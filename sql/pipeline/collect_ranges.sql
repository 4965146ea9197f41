with unread as materialized (
    select change_id, vehicle_id, from_time, to_time
    from change_log
    where
        step = any(%(producers)s::text[])
        and change_id > coalesce((
            select consumer.change_id from log_position as consumer
            where consumer.step = %(step)s
        ), 0)
    union all
    select 0 as change_id, null as vehicle_id, '-infinity' as from_time, 'infinity' as to_time
    where %(is_full)s
),

advanced as (  -- noqa: ST03
    insert into log_position (step, change_id)
    select %(step)s::text as step, max(unread.change_id) as change_id from unread
    having max(unread.change_id) > 0
    on conflict (step) do update set change_id = excluded.change_id
)

insert into invalidated_range (step, vehicle_id, from_time, to_time)
select %(step)s::text as step, vehicle_id, from_time, to_time
from unread
where vehicle_id is not null
union
select %(step)s::text as step, known.vehicle_id, known.from_time, known.to_time
from unread
inner join fleet_range as known
    on unread.from_time <= known.to_time and unread.to_time >= known.from_time
where unread.vehicle_id is null
except
select step, vehicle_id, from_time, to_time from invalidated_range;
