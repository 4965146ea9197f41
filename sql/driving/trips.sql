select
    stored.vehicle_id,
    stored.trip_id::text as trip,
    stored.pickup_time,
    stored.dropoff_time
from style_span as span
inner join stored_trip as stored
    on
        span.vehicle_id = stored.vehicle_id
        and span.from_time - interval '1 day' <= stored.pickup_time
        and span.to_time > stored.pickup_time;
