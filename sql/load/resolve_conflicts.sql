-- If a stored and a staged fix have the same vehicle and time, keep that of the later load. A
-- reread file keeps its load_id, so the stored fix may be the later one.
with conflict as materialized (
    select staged.vehicle_id, staged.time, staged.load_id >= fix.load_id as is_staged_later
    from staged
    inner join fix on staged.vehicle_id = fix.vehicle_id and staged.time = fix.time
    where
        fix.time >= day_start(%(first_day)s, %(timezone)s)
        and fix.time < day_start(%(end_day)s, %(timezone)s)
),

stored_loser as (
    delete from fix
    using conflict
    where
        fix.vehicle_id = conflict.vehicle_id
        and fix.time = conflict.time
        and conflict.is_staged_later
        and fix.time >= day_start(%(first_day)s, %(timezone)s)
        and fix.time < day_start(%(end_day)s, %(timezone)s)
    returning fix.*
),

staged_loser as (
    delete from staged
    using conflict
    where
        staged.vehicle_id = conflict.vehicle_id
        and staged.time = conflict.time
        and not conflict.is_staged_later
    returning staged.*
)

insert into staged_replaced_fix
select * from stored_loser
union all
select * from staged_loser;
