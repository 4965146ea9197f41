-- The links on which a taxi can stop for a passenger.
select array_agg(link_id order by link_id) as link_id
from link
where
    coalesce(highway, '') not in ('motorway', 'motorway_link', 'trunk_link')
    and access is distinct from 'private';
