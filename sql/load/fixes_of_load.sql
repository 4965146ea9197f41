select
    stored.line,
    vehicle_name.vehicle,
    stored.time,
    stored.lon,
    stored.lat,
    stored.speed_kmh,
    stored.heading,
    stored.occupied,
    stored.order_id,
    stored.driver
from (
    select * from fix
    union all
    select * from replaced_fix
    union all
    select * from isolated_fix
) as stored
inner join vehicle_name on stored.vehicle_id = vehicle_name.vehicle_id
inner join load on stored.load_id = load.load_id
where load.load_id = %(load_id)s and stored.time between load.first_time and load.last_time;
