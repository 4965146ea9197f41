select span.first_day, span.end_day
from day_span as span
inner join dataset_state as state on span.first_day < state.frozen_before
where
    exists (select 1 from retired_link) or exists (
        select 1 from route_segment as segment
        where segment.start_time < (select get_kept_since()) and segment.original_links is not null
    )
order by span.first_day;
