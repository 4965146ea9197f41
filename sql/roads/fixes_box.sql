-- The bounding box of 99 percent of the fixes, from a sample of about a million.
with sample as (
    select fix.lon, fix.lat
    from fix tablesample system (%(percent)s) repeatable (0)  -- noqa: PRS
)

select
    percentile_disc(0.0025) within group (order by lon) as west,
    percentile_disc(0.0025) within group (order by lat) as south,
    percentile_disc(0.9975) within group (order by lon) as east,
    percentile_disc(0.9975) within group (order by lat) as north
from sample;
