select
    vehicle_id,
    day
from stored_vehicle_day
where day >= (select coalesce(frozen_before, '-infinity') from dataset_state);
