select first_day, end_day from day_span
union
select first_day, end_day from staged_partition
where parent = 'fix' and not is_abandoned
order by first_day;
