select
    condition,
    drivers,
    string_agg(round(share::numeric, 2)::text, '  ' order by state) as share_of_each_state
from fleet_state
group by factor, condition, drivers
order by factor, condition;
