-- Points at most 20 m apart along the links; the spacing grows to limit them to about 2 million.
select
    array_agg(st_x(point.geom)) as lon,
    array_agg(st_y(point.geom)) as lat
from link
cross join
    st_dumppoints(st_segmentize(link.geom, (
        select greatest(20, sum(every.length_m) / 2e6) / %(metres_per_degree)s from link as every
    ))) as point;
