-- Two workers may claim a new span concurrently, and only one may create its table.
select pg_advisory_xact_lock('staged_partition'::regclass::integer, hashtext(%(parent)s));

insert into staged_partition (parent, first_day, end_day, is_new)
select
    %(parent)s::text as parent,
    span.first_day,
    span.end_day,
    not exists (
        select 1 from pg_class as child
        where
            child.relnamespace = quote_ident(current_schema)::regnamespace
            and child.relname in (
                %(parent)s || to_char(span.first_day, '_YYYYMMDD'),
                -- The partition of rows retained by pruning.
                case when span.end_day <= state.frozen_before then %(parent)s || '_19000101' end
            )
    ) as is_new
from dataset_state as state
left join day_span as stored on stored.first_day <= %(day)s and stored.end_day > %(day)s
cross join
    lateral (
        select
            coalesce(stored.first_day, %(day)s) as first_day,
            coalesce(stored.end_day, %(end_day)s) as end_day
    ) as span
where not exists (
    select 1 from staged_partition as staged
    where
        staged.parent = %(parent)s
        and staged.first_day <= %(day)s
        and staged.end_day > %(day)s
        and not staged.is_abandoned
);

select staging_id, parent, first_day, end_day, is_new
from staged_partition
where parent = %(parent)s and first_day <= %(day)s and end_day > %(day)s and not is_abandoned;
