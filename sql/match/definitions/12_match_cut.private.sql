-- Return the time at which a trace is split into independently matched days: the last fix in the
-- two hours before `midnight`, preferably a vacant one. No fix after `midnight` is read, so loading
-- a new day does not change the previous day.
create or replace function match_cut(of_vehicle integer, midnight timestamptz)
returns table (moment timestamptz)
language sql stable parallel safe
begin atomic
    select
        coalesce(
            max(evening.time) filter (where evening.is_vacant),
            max(evening.time),
            midnight - interval '1 microsecond'
        )
    from (
        select
            fix.time,
            not(fix.occupied or lag(fix.occupied) over (order by fix.time)) as is_vacant
        from fix
        where
            fix.vehicle_id = of_vehicle
            and fix.time >= midnight - %(cut_window)s
            and fix.time < midnight
    ) as evening;
end;
