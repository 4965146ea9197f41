with trips as (
    select
        style,
        distance_km
    from trip_style
    union all
    select
        'unscored: ' || reason as style,
        distance_km
    from unscored_trip
)

select
    style,
    count(*) as trips,
    round(percentile_cont(0.5) within group (order by distance_km)::numeric, 1) as median_km
from trips
group by style
order by style;
