insert into seen_file (path, stamp, digest)
select
    seen.path,
    seen.stamp,
    seen.digest
from
    unnest(%(paths)s::text[], %(stamps)s::text[], %(digests)s::text[])
        as seen (path, stamp, digest)
on conflict (path) do update set stamp = excluded.stamp, digest = excluded.digest;
