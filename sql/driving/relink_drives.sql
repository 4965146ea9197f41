-- These tables do not store original link ids, so an id with no current link is left unchanged.
update driving_event set link_id = coalesce(find_current_link(link_id, geom), link_id)
where
    (source != 'gps' or start_time < (select get_kept_since()))
    and link_id not in (select link.link_id from link);

update drive_link
set
    (link_ids, distances_m) = (
        select
            array_agg(total.link_id order by total.link_id) as link_ids,
            array_agg(total.distance_m order by total.link_id) as distances_m
        from (
            select
                coalesce(abs(mapping.new_link), used.link_id) as link_id,
                sum(used.distance_m * coalesce(mapping.length_fraction, 1))::real as distance_m
            from unnest(drive_link.link_ids, drive_link.distances_m) as used (link_id, distance_m)
            left join link_mapping as mapping on used.link_id = mapping.old_link
            group by coalesce(abs(mapping.new_link), used.link_id)
        ) as total
    )
where exists (
    select 1 from link_mapping
    where link_mapping.old_link = any(drive_link.link_ids)
);
