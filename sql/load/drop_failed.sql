-- Delete the failed loads' rows from a staged partition, and record the remaining rows' ranges.
delete from staged
where load_id = any(%(load_ids)s::integer[]);

insert into staged_fix_range (vehicle_id, from_time, to_time)
select vehicle_id, min(time) as from_time, max(time) as to_time
from staged
group by vehicle_id, time::date;
