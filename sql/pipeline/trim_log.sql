delete from change_log
using (
    select
        logged.step,
        (
            select min(coalesce(position.change_id, 0))
            from unnest(%(consumers)s::text[], %(producers)s::text[]) as pair (consumer, producer)
            left join log_position as position on pair.consumer = position.step
            where pair.producer = logged.step
        ) as change_id
    from (select distinct every.step from change_log as every) as logged
) as slowest
where
    change_log.step = slowest.step
    and (slowest.change_id is null or change_log.change_id <= slowest.change_id);
