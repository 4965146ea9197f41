-- The loads that match `paths` or `digest`, best match first. If the digest was loaded only under
-- another path, the file was renamed, so that load precedes those of its current path.
with candidate as (
    select
        load.load_id,
        load.digest = %(digest)s as has_content,
        load.path = any(%(paths)s::text[]) or exists (
            select 1 from load_path
            where load_path.load_id = load.load_id and load_path.path = any(%(paths)s::text[])
        ) as has_path
    from load
)

select load_id
from candidate
where
    has_path
    or (has_content and not exists (
        select 1 from candidate as own
        where own.has_path and own.has_content
    ))
order by
    has_path asc,
    load_id in (
        select load_path.load_id from load_path
        where load_path.path = any(%(paths)s::text[])
    ) desc,
    load_id desc;
