-- The bounds for a new partition: its days' midnights, or an adjacent partition's bound if that
-- was set under earlier time zone rules.
with stored as (
    select
        unnest(regexp_match(pg_get_expr(relpartbound, oid), '''(.*)''.*''(.*)'''))::timestamptz
            as bound
    from pg_class
    where
        relnamespace = quote_ident(current_schema)::regnamespace
        and relname = any(array(
            select (%(parent)s || to_char(span.first_day, '_YYYYMMDD'))::name
            from day_span as span
            where span.end_day = %(first_day)s or span.first_day = %(end_day)s
            union all
            select (%(parent)s || '_19000101')::name
        ))
        and relispartition
)

select
    coalesce((
        select max(stored.bound) from stored
        where stored.bound - midnight.time between interval '-3 hours' and interval '3 hours'
    ), midnight.time) as bound
from unnest(%(midnights)s::timestamptz[]) as midnight (time)
order by midnight.time;
