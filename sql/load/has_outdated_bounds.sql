-- Whether new time zone rules have moved the midnight at which a partition ends.
select exists(
    select 1
    from day_span as span
    inner join pg_class as child
        on child.oid = to_regclass('fix_' || to_char(span.first_day, 'YYYYMMDD'))
    where pg_get_expr(child.relpartbound, child.oid) != format(
        'FOR VALUES FROM (%L) TO (%L)',
        day_start(span.first_day, (select dataset_timezone())),
        day_start(span.end_day, (select dataset_timezone()))
    )
) as has_outdated_bounds;
