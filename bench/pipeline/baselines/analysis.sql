-- Baseline SQL: compute the trips and the paper's documents from `fix` and `matched`.
create table trip as
with change as (
    select *
    from (
        select vehicle, time, lon, lat, occupied,
            lag(occupied) over (partition by vehicle order by time) as was_occupied
        from fix
    ) as state
    where occupied != was_occupied
),

run as (
    select vehicle, occupied, time as pickup_time, lead(time) over by_time as dropoff_time,
        st_point(lon, lat, 4326) as pickup,
        st_point(lead(lon) over by_time, lead(lat) over by_time, 4326) as dropoff
    from change
    window by_time as (partition by vehicle order by time)
)

select run.vehicle, pickup_time, dropoff_time, st_makeline(pickup, dropoff) as geom,
    st_distance(pickup::geography, dropoff::geography) as distance_m, matched.link_id
from run
left join matched on run.vehicle = matched.vehicle and run.dropoff_time = matched.time
where occupied and dropoff_time is not null;

create index on trip using gist (geom);

create table word as
select case when hour < 12 then 'morning' else 'evening' end as period, vehicle, link_id
from trip, date_part('hour', dropoff_time at time zone 'Asia/Shanghai') as hour
where distance_m >= 500 and link_id is not null and (hour between 6 and 9 or hour between 17 and 20);
