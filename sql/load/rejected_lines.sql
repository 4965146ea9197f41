select coalesce(array_agg(line), '{}') as lines
from rejection
where load_id = any(%(load_ids)s::integer[]) and reason = %(reason)s;
