create or replace view driver_pattern as
with drives as (
    select
        coalesce(driver, vehicle) as driver,
        case when driver is null then 'vehicle' else 'driver' end as label_of,
        pattern,
        share,
        duration_s::double precision as duration_s
    from drive_pattern
)

select
    drives.driver,
    drives.label_of,
    drives.pattern,
    driving_pattern.name,
    sum(drives.share * drives.duration_s) / sum(drives.duration_s) as share,
    count(*) as drives,
    sum(drives.duration_s) as duration_s
from drives
inner join driving_pattern on drives.pattern = driving_pattern.pattern
group by drives.driver, drives.label_of, drives.pattern, driving_pattern.name
having sum(drives.duration_s) >= 500;

comment on view driver_pattern is 'A driver''s mix of patterns. It takes 500 seconds of driving.';
comment on column driver_pattern.driver is 'The driver or, where the data names none, the vehicle.';
comment on column driver_pattern.label_of is
'driver, or vehicle: then the row is about everyone who drove it.';
comment on column driver_pattern.pattern is 'The pattern.';
comment on column driver_pattern.name is 'The pattern''s name.';
comment on column driver_pattern.share is 'Its share of the driver''s seconds, 0 to 1.';
comment on column driver_pattern.drives is 'The drives behind it.';
comment on column driver_pattern.duration_s is 'The seconds behind it.';

create or replace view vehicle_following_style as
with episodes as (
    select
        following_episode.*,
        aggressive_frames + moderate_frames + traditional_frames as frames
    from following_episode
),

totals as (
    select
        source,
        recording,
        min(vehicle) as vehicle,
        coalesce(driver, vehicle) as driver,
        case when driver is null then 'vehicle' else 'driver' end as label_of,
        count(*) as episodes,
        sum(frames) as frames,
        sum(aggressive_frames) as aggressive_frames,
        sum(moderate_frames) as moderate_frames,
        sum(traditional_frames) as traditional_frames,
        sum(speed_ms * frames) / sum(frames) as speed_ms,
        sum(space_headway_m * frames) / sum(frames) as space_headway_m,
        sum(time_headway_s * frames) / sum(frames) as time_headway_s
    from episodes
    group by source, recording, coalesce(driver, vehicle), driver
)

select
    totals.vehicle,
    totals.driver,
    totals.label_of,
    case
        when totals.frames < 50 and style_model.recipe <> 'paper' then null
        when totals.traditional_frames >= greatest(totals.aggressive_frames, totals.moderate_frames)
            then 'traditional'
        when totals.moderate_frames >= totals.aggressive_frames then 'moderate'
        -- One cluster always has the shortest headway; it is aggressive only below 2 seconds.
        when totals.time_headway_s >= 2 and style_model.recipe <> 'paper' then 'moderate'
        else 'aggressive'
    end as style,
    totals.episodes,
    totals.frames,
    totals.aggressive_frames,
    totals.moderate_frames,
    totals.traditional_frames,
    totals.speed_ms,
    totals.space_headway_m,
    totals.time_headway_s,
    totals.recording,
    totals.source
from totals
inner join style_model on style_model.method = 'following';

comment on view vehicle_following_style is
'The car-following style of each vehicle, or of its driver.';
comment on column vehicle_following_style.vehicle is
'The vehicle, or the first of the driver''s vehicles.';
comment on column vehicle_following_style.driver is
'The driver or, where the data names none, the vehicle.';
comment on column vehicle_following_style.label_of is
'driver, or vehicle: then the row is about everyone who drove it.';
comment on column vehicle_following_style.style is
'Its commonest cluster. By default null under 50 frames, and not aggressive at 2 s.';
comment on column vehicle_following_style.episodes is 'Runs behind a leader.';
comment on column vehicle_following_style.frames is 'The frames behind the label.';
comment on column vehicle_following_style.aggressive_frames is
'Those in the cluster with the shortest time headway.';
comment on column vehicle_following_style.moderate_frames is 'Those in the middle cluster.';
comment on column vehicle_following_style.traditional_frames is
'Those in the cluster with the longest time headway.';
comment on column vehicle_following_style.speed_ms is 'Mean speed in m/s.';
comment on column vehicle_following_style.space_headway_m is
'Mean distance to the leader in metres.';
comment on column vehicle_following_style.time_headway_s is 'Mean time to the leader in seconds.';
comment on column vehicle_following_style.recording is 'In NGSIM, the site and period.';
comment on column vehicle_following_style.source is 'The file, or gps for the loaded GPS.';

create or replace view driver_profile as
with trips as (
    select
        coalesce(driver, vehicle) as driver,
        case when driver is null then 'vehicle' else 'driver' end as label_of,
        style,
        distance_km,
        features
    from trip_style
    where coalesce(driver, vehicle) is not null
),

totals as (
    select
        driver,
        label_of,
        count(*) as trips,
        sum(distance_km) as distance_km,
        count(*) filter (where style = 'non-aggressive') as non_aggressive_trips,
        count(*) filter (where style = 'aggressive') as aggressive_trips,
        count(*) filter (where style = 'risky') as risky_trips
    from trips
    group by driver, label_of
),

features as (
    select
        trips.driver,
        trips.label_of,
        feature.key,
        sum((feature.value -> 'observed')::numeric) as observed,
        sum((feature.value -> 'expected')::numeric) as expected
    from trips
    cross join jsonb_each(trips.features) as feature
    group by trips.driver, trips.label_of, feature.key
),

explained as (
    select
        driver,
        label_of,
        array_agg(
            key || ' ' || round(observed) || ' against ' || round(expected, 1) || ' expected'
            order by observed - expected desc, key asc
        ) as reasons
    from features
    group by driver, label_of
)

select
    totals.driver,
    totals.label_of,
    case
        when totals.trips < 5 or totals.distance_km < 20 then null
        when 2 * totals.risky_trips > totals.trips then 'risky'
        when 2 * totals.non_aggressive_trips < totals.trips then 'aggressive'
        else 'non-aggressive'
    end as style,
    totals.trips,
    totals.distance_km,
    totals.non_aggressive_trips,
    totals.aggressive_trips,
    totals.risky_trips,
    array_to_string(explained.reasons[1:3], '; ') as reasons
from totals
inner join explained on totals.driver = explained.driver and totals.label_of = explained.label_of;

comment on view driver_profile is 'A driver''s scored trips taken together.';
comment on column driver_profile.driver is 'The driver or, where the data names none, the vehicle.';
comment on column driver_profile.label_of is
'driver, or vehicle: then the row is about everyone who drove it.';
comment on column driver_profile.style is
'The style that most of the trips reach; null under 5 trips or 20 km.';
comment on column driver_profile.trips is 'Scored trips.';
comment on column driver_profile.distance_km is 'Their length in km.';
comment on column driver_profile.non_aggressive_trips is 'Those that were non-aggressive.';
comment on column driver_profile.aggressive_trips is 'Those that were aggressive.';
comment on column driver_profile.risky_trips is 'Those that were risky.';
comment on column driver_profile.reasons is
'The features furthest above what non-aggressive trips of these lengths have.';
