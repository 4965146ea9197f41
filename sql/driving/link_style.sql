delete from link_style;

insert into
    link_style (
        fid,
        link_id,
        name,
        drives,
        driven_km,
        harsh_accelerations,
        harsh_brakings,
        harsh_cornerings,
        speedings, events, events_per_100_km, geom
    )
with driven as (
    select
        used.link_id,
        count(*) as drives,
        sum(used.distance_m::double precision) / 1000 as km
    from drive_link
    cross join unnest(drive_link.link_ids, drive_link.distances_m) as used (link_id, distance_m)
    group by used.link_id
),

counted as (
    select
        link_id,
        count(*) filter (where kind = 'harsh acceleration') as accelerations,
        count(*) filter (where kind = 'harsh braking') as brakings,
        count(*) filter (where kind = 'harsh cornering') as cornerings,
        count(*) filter (where kind = 'speeding') as speedings,
        count(*) as events
    from driving_event
    group by link_id
)

select
    link.fid,
    link.link_id,
    link.name,
    driven.drives,
    driven.km,
    coalesce(counted.accelerations, 0) as harsh_accelerations,
    coalesce(counted.brakings, 0) as harsh_brakings,
    coalesce(counted.cornerings, 0) as harsh_cornerings,
    coalesce(counted.speedings, 0) as speedings,
    coalesce(counted.events, 0) as events,
    case
        when driven.drives >= 3 then 100 * coalesce(counted.events, 0) / nullif(driven.km, 0)
    end as events_per_100_km,
    link.geom
from driven
inner join link on driven.link_id = link.link_id
left join counted on driven.link_id = counted.link_id;
