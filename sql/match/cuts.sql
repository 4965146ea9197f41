select
    array_agg(vehicle_id) as trace,
    array_agg(from_time) as opening,
    array_agg(to_time) as closing
from staged_match_range
where day = %(day)s and vehicle_id = any(%(vehicle_ids)s::integer[]);
