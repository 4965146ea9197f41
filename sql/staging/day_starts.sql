select array_agg(day_start(days.day, %(timezone)s) order by days.day)
from unnest(%(days)s::date[]) as days (day);
