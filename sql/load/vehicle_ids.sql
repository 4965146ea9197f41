-- Insert in sorted order to avoid deadlocks, and only missing vehicles to avoid gaps in the ids.
insert into vehicle_name (vehicle)
select unnest(%(names)s::text[]) as vehicle
except
select vehicle from vehicle_name
order by vehicle
on conflict (vehicle) do nothing;

select
    vehicle,
    vehicle_id
from vehicle_name
where vehicle = any(%(names)s::text[]);
