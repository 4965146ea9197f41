-- The segments that overlap a day; one may start up to two hours before it. A segment's first
-- entered_ms is always 0, so it is replaced by the segment's start time minus `offset_ms`, which is
-- negative.
select
    links as link,
    speed_and_occupancy,
    (floor(date_part('epoch', start_time - %(since)s) * 1000)::integer - %(offset_ms)s)
    || entered_ms[2:] as entered_ms
from route_segment
where
    start_time >= %(since)s - %(cut_window)s
    and start_time < %(until)s
    and end_time >= %(since)s
    and cardinality(links) > 0;  -- a pruned route may have no current links
