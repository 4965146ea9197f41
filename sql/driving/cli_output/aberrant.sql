select
    driver,
    label_of,
    kind,
    period,
    excess_state,
    round(duration_s / 60)::integer as minutes
from aberrant_driver
order by mix_distance desc, driver asc
limit 20;
