select
    link_id,
    maxspeed_kmh as limit_kmh
from link
where maxspeed_kmh > 0;
