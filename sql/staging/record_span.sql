with published as (
    delete from staged_partition
    where staging_id = %(staging_id)s
    returning first_day, end_day
)

insert into day_span (first_day, end_day)
select first_day, end_day from published
where first_day > '1900-01-01'  -- excludes the partition of rows retained by pruning
on conflict do nothing;
