select
    style,
    count(*) as vehicles,
    round(avg(speed_ms)::numeric, 1) as speed_ms,
    round(avg(space_headway_m)::numeric, 1) as space_headway_m,
    round(avg(time_headway_s)::numeric, 2) as time_headway_s,
    case when style is null then 'too little data' end as note
from vehicle_following_style
group by style
order by style;
