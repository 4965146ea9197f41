-- Save the links' geometry before the roads are replaced, if any rows cannot be rematched.
insert into retired_link (link_id, oneway, geom)
select link_id, oneway, geom from link
where
    exists (
        select 1 from dataset_state
        where dataset_state.frozen_before is not null
    )
    or exists (
        select 1 from drive_link
        where drive_link.source != 'gps'
    )
on conflict (link_id) do update set oneway = excluded.oneway, geom = excluded.geom;
