update staged_partition set is_abandoned = true
where parent = any(%(parents)s::text[])
returning staging_id, parent, first_day, end_day, is_new;
