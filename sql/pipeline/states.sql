-- `version` is read through JSON, so that `status` works on formats without that column.
select
    step,
    revision,
    settings,
    coalesce((to_jsonb(step_state) ->> 'version')::integer, 1) as version
from step_state;
