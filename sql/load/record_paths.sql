-- A copy of another file has no load_id, so it is matched by digest.
insert into load_path (path, load_id)
select distinct on (given.path) given.path, load.load_id
from
    unnest(%(paths)s::text[], %(digests)s::text[], %(load_ids)s::integer[])
        as given (path, digest, load_id)
inner join load on given.digest = load.digest
where
    not exists (
        select 1 from load_path
        where load_path.path = given.path and load_path.load_id = given.load_id
    )
order by given.path asc, load.load_id = given.load_id desc, load.load_id desc
on conflict (
    path) do update set load_id = excluded.load_id
where load_path.load_id != excluded.load_id;
