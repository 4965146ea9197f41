-- Each link's word and position. An unnamed link counts as a separate street.
select
    link_id,
    coalesce(case when %(word)s = 'street' then name end, 'link ' || link_id) as word,
    st_x(st_lineinterpolatepoint(geom, 0.5)) as lon,
    st_y(st_lineinterpolatepoint(geom, 0.5)) as lat
from link
where link_id = any(%(link_ids)s::bigint[]);
