select
    array_agg(link_id order by link_id) as link_id,
    array_agg(cardinality(slots) order by link_id) as slots
from link_slots;
