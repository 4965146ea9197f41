-- The 0.5th and 99.5th percentiles of longitude and latitude, which exclude outliers. They are
-- computed from the driven links or, if there are none, from the first source below that has rows.
with source as (
    select case
        when exists (select 1 from link_speed) then 'link_speed'
        when exists (select 1 from trip_heat) then 'trip_heat'
        when exists (select 1 from fix) then 'fix'
        when exists (select 1 from link) then 'link'
        when exists (
            select 1 from driving_event
            where driving_event.geom is not null
        ) then 'event'
        else 'zone'
    end as name
),

location as (
    select st_startpoint(link_speed.geom) as geom from link_speed
    union all
    select trip_heat.geom from trip_heat
    where (select source.name from source) = 'trip_heat'
    union all
    (
        select gps_point.geom from gps_point
        where (select source.name from source) = 'fix'
        limit 50000  -- noqa: AM09
    )
    union all
    select st_startpoint(link.geom) from link
    where (select source.name from source) = 'link'
    union all
    select driving_event.geom from driving_event
    where (select source.name from source) = 'event'
    union all
    select (st_dumppoints(zone.geom)).geom from zone
    where (select source.name from source) = 'zone'
)

select
    percentile_disc(array[0.005, 0.995]) within group (order by st_x(geom)) as lons,
    percentile_disc(array[0.005, 0.995]) within group (order by st_y(geom)) as lats
from location;
