delete from day_passes
where day in (
    select days.day
    from invalidated_range as changed
    cross join lateral list_days(changed.from_time, changed.to_time, %(timezone)s) as days (day)
    where changed.step = 'link_hour'
);
