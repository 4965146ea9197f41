select array[[st_xmin(roads.box), st_ymin(roads.box)], [st_xmax(roads.box), st_ymax(roads.box)]]
from (select st_extent(link.geom) as box from link) as roads
where roads.box is not null;
