-- The time range of each vehicle's fixes, from the counted vehicle-days and the pending changes.
create or replace view fleet_range as
select vehicle_id, first_time as from_time, last_time as to_time
from stored_vehicle_day
union all
select vehicle_id, from_time, to_time
from change_log
where step = 'load' and vehicle_id is not null
union all
select vehicle_id, from_time, to_time
from invalidated_range
where step = 'trips';
