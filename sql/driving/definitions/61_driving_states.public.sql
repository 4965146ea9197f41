create or replace view driver_state as
select
    hours.driver,
    hours.label_of,
    hours.factor,
    hours.condition,
    hours.state,
    driving_state.name,
    sum(hours.share * hours.duration_s) / sum(hours.duration_s) as share,
    sum(hours.samples) as samples,
    sum(hours.duration_s) as duration_s,
    sum(hours.speed_kmh * hours.duration_s) / sum(hours.duration_s) as speed_kmh,
    sqrt(sum(hours.acceleration_rms_ms2 ^ 2 * hours.duration_s) / sum(hours.duration_s))
        as acceleration_rms_ms2
from drive_state_condition as hours
inner join driving_state on hours.state = driving_state.state
group by
    hours.driver, hours.label_of, hours.factor, hours.condition, hours.state, driving_state.name
having sum(hours.samples) >= 500;

comment on view driver_state is
'A driver''s mix of states, overall and by condition. It takes 500 samples.';
comment on column driver_state.driver is 'The driver or, where the data names none, the vehicle.';
comment on column driver_state.label_of is
'driver, or vehicle: then the row is about everyone who drove it.';
comment on column driver_state.factor is 'all, period, day or weather.';
comment on column driver_state.condition is
'all; morning peak, evening peak, off-peak, night; weekday, weekend; rain, dry.';
comment on column driver_state.state is 'The state.';
comment on column driver_state.name is 'The state''s name.';
comment on column driver_state.share is 'The state''s share of the time on the move, 0 to 1.';
comment on column driver_state.samples is 'Moving samples under this condition, in all states.';
comment on column driver_state.duration_s is 'The seconds that they span.';
comment on column driver_state.speed_kmh is 'Their mean speed in km/h.';
comment on column driver_state.acceleration_rms_ms2 is
'Their root mean square acceleration in m/s².';

create or replace view fleet_state as
select
    hours.factor,
    hours.condition,
    hours.state,
    driving_state.name,
    sum(hours.share * hours.duration_s) / sum(hours.duration_s) as share,
    count(distinct hours.driver) as drivers,
    sum(hours.duration_s) as duration_s
from drive_state_condition as hours
inner join driving_state on hours.state = driving_state.state
group by hours.factor, hours.condition, hours.state, driving_state.name;

comment on view fleet_state is 'The whole fleet''s mix of states, overall and by condition.';
comment on column fleet_state.factor is 'all, period, day or weather.';
comment on column fleet_state.condition is
'all; morning peak, evening peak, off-peak, night; weekday, weekend; rain, dry.';
comment on column fleet_state.state is 'The state.';
comment on column fleet_state.name is 'The state''s name.';
comment on column fleet_state.share is 'The state''s share of the time on the move, 0 to 1.';
comment on column fleet_state.drivers is 'Drivers or vehicles seen under this condition.';
comment on column fleet_state.duration_s is 'Their seconds on the move, in all states.';

create or replace view aberrant_driver as
with mix as (
    select * from driver_state
    where factor = 'period' and condition <> 'night'
),

typical as (
    select
        condition,
        state,
        count(*) as drivers,
        percentile_cont(0.5) within group (order by share) as share,
        percentile_cont(0.5) within group (order by speed_kmh) as speed_kmh,
        percentile_cont(0.5) within group (order by acceleration_rms_ms2) as acceleration_rms_ms2
    from mix
    group by condition, state
),

compared as (
    select
        mix.driver,
        mix.label_of,
        mix.condition as period,
        sum(abs(mix.share - typical.share)) / 2 as mix_distance,
        (array_agg(mix.name order by mix.share - typical.share desc))[1] as excess_state,
        max(mix.speed_kmh) as speed_kmh,
        max(typical.speed_kmh) as typical_speed_kmh,
        max(mix.acceleration_rms_ms2) as acceleration_rms_ms2,
        max(typical.acceleration_rms_ms2) as typical_acceleration_rms_ms2,
        max(mix.duration_s) as duration_s
    from mix
    inner join typical on mix.condition = typical.condition and mix.state = typical.state
    where typical.drivers >= 5
    group by mix.driver, mix.label_of, mix.condition
)

select
    driver,
    label_of,
    case period when 'off-peak' then 'timid' else 'bold' end as kind,
    period,
    mix_distance,
    excess_state,
    speed_kmh,
    typical_speed_kmh,
    acceleration_rms_ms2,
    typical_acceleration_rms_ms2,
    duration_s
from compared
where
    mix_distance >= 0.25
    and case period
        when 'off-peak'
            then
                speed_kmh <= 0.8 * typical_speed_kmh
                and acceleration_rms_ms2 <= typical_acceleration_rms_ms2
        else
            speed_kmh >= typical_speed_kmh
            and acceleration_rms_ms2 >= greatest(1.3 * typical_acceleration_rms_ms2, 0.6)
    end;

comment on view aberrant_driver is
'Bold in a peak or timid off it, against at least four others in that period.';
comment on column aberrant_driver.driver is
'The driver or, where the data names none, the vehicle.';
comment on column aberrant_driver.label_of is
'driver, or vehicle: then the row is about everyone who drove it.';
comment on column aberrant_driver.kind is
'bold (faster and far less steady) or timid (far slower, and steadier).';
comment on column aberrant_driver.period is 'morning peak, evening peak or off-peak.';
comment on column aberrant_driver.mix_distance is
'The share of time spent in other states than the median driver''s; 0.25 or more.';
comment on column aberrant_driver.excess_state is
'The state that is furthest above its median share.';
comment on column aberrant_driver.speed_kmh is 'Mean speed on the move in that period, in km/h.';
comment on column aberrant_driver.typical_speed_kmh is 'The median driver''s.';
comment on column aberrant_driver.acceleration_rms_ms2 is
'Root mean square acceleration in that period, in m/s².';
comment on column aberrant_driver.typical_acceleration_rms_ms2 is 'The median driver''s.';
comment on column aberrant_driver.duration_s is 'The seconds of driving behind the label.';
