select slots as slot, passes
from link_slots
order by link_id;
