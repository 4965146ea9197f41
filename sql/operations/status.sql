select
    dataset.timezone,
    dataset.format_version,
    dataset.first_time as first_fix,
    dataset.last_time as latest_fix,
    dataset.pruned_before,
    loads.files,
    loads.rows_read,
    loads.rows_read - rejections.total - loads.pruned as fixes,
    loads.pruned,
    rejections.total as rejected,
    rejections.by_reason as rejections,
    days.vehicles,
    days.days,
    days.matched,
    days.matched_share,
    days.trips,
    days.valid_trips,
    loads.last_loaded_at,
    round(extract(epoch from now() - dataset.last_time) / 3600, 1)::real as latest_fix_age_hours,
    (select count(*) from link) as links,
    (select count(*) from zone) as zones,
    (
        select max(run.finished_at) from run
        where run.command = 'run' and run.outcome = 'ok'
    ) as last_good_run_at,
    (
        select to_jsonb(run) from run
        order by run.run_id desc limit 1
    ) as last_run
from dataset
cross join (
    select
        count(*) as files,
        coalesce(sum(load.fixes + load.rejected), 0)::bigint as rows_read,
        coalesce(sum(load.pruned), 0)::bigint as pruned,
        max(load.loaded_at) as last_loaded_at
    from load
) as loads
cross join (
    select
        coalesce(sum(counted.n), 0)::bigint as total,
        coalesce(jsonb_object_agg(counted.reason, counted.n), '{}') as by_reason
    from (
        select
            rejected_row.reason,
            count(*) as n
        from rejected_row
        group by rejected_row.reason
    ) as counted
) as rejections
cross join (
    select
        count(distinct stored.vehicle_id) as vehicles,
        count(distinct stored.day) as days,
        coalesce(sum(stored.matched), 0) as matched,
        sum(stored.matched)::double precision / sum(stored.records) as matched_share,
        coalesce(sum(stored.trips), 0) as trips,
        coalesce(sum(stored.valid_trips), 0) as valid_trips
    from stored_vehicle_day as stored
) as days;
