-- Delete the pruned days' rows from a partition that is not dropped.
delete from unpruned
using pruned_vehicle as pruned
where
    unpruned.vehicle_id = pruned.vehicle_id
    and unpruned.time < pruned.fixes_kept_from
    and unpruned.time >= day_start(%(end_day)s, %(timezone)s)
    and unpruned.time < day_start(%(before)s, %(timezone)s);
