-- The trips step leaves at least a row per vehicle and pick-up day whose trips it has changed.
select distinct local_day(from_time, %(timezone)s) as day
from stale
where step = 'summaries'
order by day;
