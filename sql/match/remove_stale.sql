-- Force a nested loop, the only join that prunes partitions by each vehicle's range.
set local enable_hashjoin = off;
set local enable_mergejoin = off;

delete from matched_fix as matched
using staged_match_range as pending
where
    matched.vehicle_id = pending.vehicle_id
    and matched.time > pending.from_time
    and matched.time <= pending.to_time;

delete from route_segment as segment
using staged_match_range as pending
where
    segment.vehicle_id = pending.vehicle_id
    and segment.start_time >= pending.from_time
    and segment.start_time < pending.to_time;

insert into change_log (step, vehicle_id, from_time, to_time)
select 'match' as step, vehicle_id, from_time + interval '1 microsecond' as from_time, to_time
from staged_match_range;

delete from unmatched_reason;
insert into unmatched_reason (reason_id, reason)
select
    reasons.ordinal - 1 as reason_id,
    reasons.reason
from unnest(%(reasons)s::text[]) with ordinality as reasons (reason, ordinal);
