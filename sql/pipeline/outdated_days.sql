select pruned.step, min(pruned.first_day) as first_day, max(pruned.last_day) as last_day
from pruned_version as pruned
inner join unnest(%(steps)s::text[], %(versions)s::integer[]) as declared (step, version)
    on pruned.step = declared.step and pruned.version != declared.version
group by pruned.step
order by pruned.step;
