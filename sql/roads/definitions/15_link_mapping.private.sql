-- Return the current link that replaces a link id at a position, or null if there is none. A
-- retired link with no stored geometry is resolved by the position alone.
create or replace function find_current_link(of_link bigint, at geometry) returns bigint
language sql stable parallel safe
return case
    when
        of_link is null or exists (
            select 1 from link
            where link.link_id = of_link
        )
        then of_link
    when
        exists (
            select 1 from retired_link
            where retired_link.link_id = of_link
        )
        then (
            select link.link_id from link_mapping as mapping
            inner join link on abs(mapping.new_link) = link.link_id
            where mapping.old_link = of_link
            order by st_distance(link.geom::geography, at::geography, false), link.link_id
            limit 1
        )
    else (
        select link.link_id from link
        where
            link.geom && st_expand(at, 0.002)
            and st_dwithin(link.geom::geography, at::geography, 50, false)
        order by st_distance(link.geom::geography, at::geography, false), link.link_id
        limit 1
    )
end;
