select staging_id, parent, first_day, end_day, is_new
from staged_partition
where parent = any(%(parents)s::text[]) and not is_abandoned
order by first_day, parent;
