-- The first day of each partition that has staged trips.
select distinct span.first_day
from (select distinct local_day(pickup_time, %(timezone)s) as day from staged_trip) as staged
inner join day_span as span on staged.day >= span.first_day and staged.day < span.end_day
order by span.first_day;
