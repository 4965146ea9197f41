select
    load.load_id,
    load.path,
    load.digest,
    load.size_bytes,
    load.options,
    load.skipped_options,
    load.reading,
    load.last_line,
    -- The last line may have been partially written, so it is reread unless it is a pruned fix.
    load.last_line + (pruning.is_pruned and not exists (
        select 1 from rejection
        where rejection.load_id = load.load_id and rejection.line = load.last_line
    ))::integer as first_unread_line,
    array(
        select load_path.path from load_path
        where load_path.load_id = load.load_id
    ) as paths,
    coalesce(load.first_time < pruning.frozen_until, false)
    or (load.continues is not null and pruning.frozen_until is not null) as has_pruned_rows,
    pruning.is_pruned
from load
cross join dataset_state as state
cross join
    lateral (
        select
            day_start(state.frozen_before, state.timezone) as frozen_until,
            coalesce(load.last_time < day_start(state.frozen_before, state.timezone), false)
                as is_pruned
    ) as pruning
where load.digest = any(%(digests)s::text[]) or load.load_id = any(%(load_ids)s::integer[])
order by load.load_id;
