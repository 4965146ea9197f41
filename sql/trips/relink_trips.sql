with changed as (
    update stored_trip as trip
    set
        original_pickup_link_id = coalesce(trip.original_pickup_link_id, trip.pickup_link_id),
        original_dropoff_link_id = coalesce(trip.original_dropoff_link_id, trip.dropoff_link_id),
        pickup_link_id = find_current_link(
            coalesce(trip.original_pickup_link_id, trip.pickup_link_id), trip.pickup_geom
        ),
        dropoff_link_id = find_current_link(
            coalesce(trip.original_dropoff_link_id, trip.dropoff_link_id), trip.dropoff_geom
        )
    from vehicle_name as vehicle
    where
        trip.vehicle_id = vehicle.vehicle_id
        and vehicle.trips_frozen_until is not null
        and trip.pickup_time <= greatest(vehicle.trips_frozen_until, (select get_kept_since()))
        and (
            coalesce(trip.original_pickup_link_id, trip.original_dropoff_link_id) is not null
            or trip.pickup_link_id not in (select link.link_id from link)
            or trip.dropoff_link_id not in (select link.link_id from link)
        )
    returning trip.vehicle_id, trip.pickup_time, trip.dropoff_time, trip.pickup_local_time
)

insert into change_log (step, vehicle_id, from_time, to_time)
select 'trips' as step, vehicle_id, min(pickup_time) as from_time, max(dropoff_time) as to_time
from changed
group by vehicle_id, pickup_local_time::date;
