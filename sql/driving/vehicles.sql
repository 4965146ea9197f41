-- If has_trips, the vehicle is vacant between its trips; otherwise each drive counts as one trip.
select
    vehicle_name.vehicle_id,
    vehicle_name.vehicle,
    exists(
        select 1 from stored_trip
        where stored_trip.vehicle_id = vehicle_name.vehicle_id
    ) as has_trips
from vehicle_name
where vehicle_name.vehicle_id in (select style_span.vehicle_id from style_span);
