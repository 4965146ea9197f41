-- The load `load_id` and all loads linked to it by `continues` (one file, appended to).
with recursive version as (
    select load.load_id, load.continues
    from load
    where load.load_id = %(load_id)s
    union
    select load.load_id, load.continues
    from version
    inner join load on version.continues = load.load_id or version.load_id = load.continues
)

select load_id from version;
