-- Each scored hour of driving, once under every condition that it meets.

create or replace view drive_state_condition as
select
    coalesce(drive_state.driver, drive_state.vehicle) as driver,
    case when drive_state.driver is null then 'vehicle' else 'driver' end as label_of,
    met.factor,
    met.condition,
    drive_state.state,
    drive_state.share,
    drive_state.samples,
    drive_state.duration_s::double precision as duration_s,
    drive_state.speed_kmh,
    drive_state.acceleration_rms_ms2
from drive_state
left join weather on drive_state.local_hour = weather.local_hour
cross join
    lateral (
        select
            date_part('hour', drive_state.local_hour) as hour,
            date_part('isodow', drive_state.local_hour) as weekday
    ) as clock
cross join
    lateral (
        values
            ('all', 'all'),
            (
                'period',
                case
                    when clock.hour between 7 and 9 then 'morning peak'
                    when clock.hour between 17 and 19 then 'evening peak'
                    when clock.hour between 6 and 21 then 'off-peak'
                    when clock.hour is not null then 'night'
                end
            ),
            ('day', case clock.weekday > 5 when true then 'weekend' when false then 'weekday' end),
            ('weather', case weather.rain when true then 'rain' when false then 'dry' end)
    ) as met (factor, condition)
where met.condition is not null;
