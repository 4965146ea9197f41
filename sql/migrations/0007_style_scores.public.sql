-- The drives that the driving-style models have scored, and the files that they came from.

create table telematics_drive (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    local_time timestamp,
    elapsed_s real[] not null,
    speed_kmh real[] not null,
    acceleration_ms2 real[] not null,
    lateral_ms2 real[],
    heading real[],
    lon double precision[],
    lat double precision[]
);
-- Compressing these costs more time than all the modelling, and saves little.
alter table telematics_drive
alter elapsed_s set storage external,
alter speed_kmh set storage external,
alter acceleration_ms2 set storage external,
alter lateral_ms2 set storage external,
alter heading set storage external,
alter lon set storage external,
alter lat set storage external;

comment on table telematics_drive is
'A drive read from files. telematics_sample has a row per element.';
comment on column telematics_drive.source is 'The file, or gps for the loaded GPS.';
comment on column telematics_drive.vehicle is 'The vehicle.';
comment on column telematics_drive.driver is 'The driver, if the data names one.';
comment on column telematics_drive.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column telematics_drive.start_time is
'When the trip began, if the date and zone are known.';
comment on column telematics_drive.end_time is
'When the trip ended, if the date and zone are known.';
comment on column telematics_drive.local_time is 'When the trip began, on the local clock.';
comment on column telematics_drive.elapsed_s is 'Seconds since the start.';
comment on column telematics_drive.speed_kmh is 'Speeds in km/h.';
comment on column telematics_drive.acceleration_ms2 is 'Longitudinal accelerations in m/s².';
comment on column telematics_drive.lateral_ms2 is 'Lateral accelerations in m/s², if known.';
comment on column telematics_drive.heading is 'Degrees clockwise from north, if known.';
comment on column telematics_drive.lon is 'Longitudes, if known.';
comment on column telematics_drive.lat is 'Latitudes, if known.';

create table telematics_rejected_row (
    source text not null,
    line integer not null,
    reason text not null,
    content text not null
);

comment on table telematics_rejected_row is 'A row of a driving-style file that could not be read.';
comment on column telematics_rejected_row.source is 'The file.';
comment on column telematics_rejected_row.line is 'Its line, from 1.';
comment on column telematics_rejected_row.reason is 'What is wrong with it.';
comment on column telematics_rejected_row.content is 'The row as written.';

create table weather (
    local_hour timestamp primary key,
    rain boolean not null
);

comment on table weather is 'The weather table last given to styles states, by the hour.';
comment on column weather.local_hour is 'Start of the hour, on the local clock.';
comment on column weather.rain is 'Whether it was wet.';

create table drive_state (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    local_hour timestamp,
    state integer not null,
    share real not null,
    samples integer not null,
    duration_s real not null,
    speed_kmh real not null,
    acceleration_rms_ms2 real not null
);
create index on drive_state (vehicle, start_time);

comment on table drive_state is 'A driving state''s share of one hour of one drive.';
comment on column drive_state.source is 'The file, or gps for the loaded GPS.';
comment on column drive_state.vehicle is 'The vehicle.';
comment on column drive_state.driver is 'The driver, if the data names one.';
comment on column drive_state.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column drive_state.start_time is 'When the trip began, if the date and zone are known.';
comment on column drive_state.end_time is 'When the trip ended, if the date and zone are known.';
comment on column drive_state.local_hour is
'Start of the hour on the local clock; null without dates.';
comment on column drive_state.state is 'The state.';
comment on column drive_state.share is 'Its share of the samples, 0 to 1.';
comment on column drive_state.samples is 'Moving samples in that hour of the drive, in all states.';
comment on column drive_state.duration_s is 'The seconds that they span.';
comment on column drive_state.speed_kmh is 'Their mean speed in km/h.';
comment on column drive_state.acceleration_rms_ms2 is
'Their root mean square acceleration in m/s².';

create table drive_pattern (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    pattern integer not null,
    share real not null,
    duration_s real not null
);
create index on drive_pattern (vehicle, start_time);

comment on table drive_pattern is 'A pattern''s share of a drive of a minute or more.';
comment on column drive_pattern.source is 'The file, or gps for the loaded GPS.';
comment on column drive_pattern.vehicle is 'The vehicle.';
comment on column drive_pattern.driver is 'The driver, if the data names one.';
comment on column drive_pattern.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column drive_pattern.start_time is
'When the trip began, if the date and zone are known.';
comment on column drive_pattern.end_time is 'When the trip ended, if the date and zone are known.';
comment on column drive_pattern.pattern is 'The pattern.';
comment on column drive_pattern.share is 'Its share of the drive, 0 to 1.';
comment on column drive_pattern.duration_s is 'Seconds of the drive that made words.';

create table following_episode (
    source text not null,
    vehicle text,
    driver text,
    recording text,
    leader text not null,
    start_time timestamptz,
    end_time timestamptz,
    start_s double precision not null,
    duration_s real not null,
    aggressive_frames integer not null,
    moderate_frames integer not null,
    traditional_frames integer not null,
    speed_ms real not null,
    acceleration_rms_ms2 real not null,
    jerk_rms_ms3 real not null,
    space_headway_m real not null,
    time_headway_s real not null
);
create index on following_episode (start_time);

comment on table following_episode is 'An unbroken run of one vehicle behind another.';
comment on column following_episode.source is 'The file, or gps for the loaded GPS.';
comment on column following_episode.vehicle is 'The vehicle.';
comment on column following_episode.driver is 'The driver, if the data names one.';
comment on column following_episode.recording is
'In NGSIM, the site and period, within which ids are unique.';
comment on column following_episode.leader is 'The vehicle ahead.';
comment on column following_episode.start_time is 'When it began, in GPS.';
comment on column following_episode.end_time is 'When it ended, in GPS.';
comment on column following_episode.start_s is
'When it began, in seconds on the data''s own clock.';
comment on column following_episode.duration_s is 'Its length in seconds.';
comment on column following_episode.aggressive_frames is
'Frames in the cluster with the shortest time headway.';
comment on column following_episode.moderate_frames is 'Frames in the middle cluster.';
comment on column following_episode.traditional_frames is
'Frames in the cluster with the longest time headway.';
comment on column following_episode.speed_ms is 'Mean speed in m/s.';
comment on column following_episode.acceleration_rms_ms2 is
'Root mean square acceleration in m/s².';
comment on column following_episode.jerk_rms_ms3 is 'Root mean square jerk in m/s³.';
comment on column following_episode.space_headway_m is
'Mean distance to the leader in metres, front to front.';
comment on column following_episode.time_headway_s is 'Mean time to the leader in seconds.';

create table trip_style (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    local_time timestamp,
    distance_km double precision,
    duration_s double precision,
    style text not null,
    reasons text not null,
    features jsonb not null
);
create index on trip_style (vehicle, start_time);

comment on table trip_style is 'A scored trip. Those with too little data are in unscored_trip.';
comment on column trip_style.source is 'The file, or gps for the loaded GPS.';
comment on column trip_style.vehicle is 'The vehicle.';
comment on column trip_style.driver is 'The driver, if the data names one.';
comment on column trip_style.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column trip_style.start_time is 'When the trip began, if the date and zone are known.';
comment on column trip_style.end_time is 'When the trip ended, if the date and zone are known.';
comment on column trip_style.local_time is 'When the trip began, on the local clock.';
comment on column trip_style.distance_km is 'Distance observed, in km.';
comment on column trip_style.duration_s is 'Time observed, in seconds.';
comment on column trip_style.style is 'non-aggressive, aggressive or risky.';
comment on column trip_style.reasons is
'The features furthest above what a non-aggressive trip of this length has.';
comment on column trip_style.features is
'Each feature as observed, and as expected of a non-aggressive trip.';

create table unscored_trip (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    local_time timestamp,
    distance_km double precision,
    duration_s double precision,
    reason text not null
);
create index on unscored_trip (vehicle, start_time);

comment on table unscored_trip is 'A trip that gets no style.';
comment on column unscored_trip.source is 'The file, or gps for the loaded GPS.';
comment on column unscored_trip.vehicle is 'The vehicle.';
comment on column unscored_trip.driver is 'The driver, if the data names one.';
comment on column unscored_trip.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column unscored_trip.start_time is
'When the trip began, if the date and zone are known.';
comment on column unscored_trip.end_time is 'When the trip ended, if the date and zone are known.';
comment on column unscored_trip.local_time is 'When the trip began, on the local clock.';
comment on column unscored_trip.distance_km is 'Distance observed, in km.';
comment on column unscored_trip.duration_s is 'Time observed, in seconds.';
comment on column unscored_trip.reason is 'Why not.';

create table drive_link (
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    link_ids bigint[] not null,
    distances_m real[] not null
);
create index on drive_link (vehicle, start_time);

comment on table drive_link is 'The links of a drive whose events were counted.';
comment on column drive_link.source is 'The file, or gps for the loaded GPS.';
comment on column drive_link.vehicle is 'The vehicle.';
comment on column drive_link.driver is 'The driver, if the data names one.';
comment on column drive_link.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column drive_link.start_time is 'When the trip began, if the date and zone are known.';
comment on column drive_link.end_time is 'When the trip ended, if the date and zone are known.';
comment on column drive_link.link_ids is 'The links used.';
comment on column drive_link.distances_m is 'Metres driven on each.';

create table driving_event (
    fid integer generated always as identity (cycle) primary key,
    source text not null,
    vehicle text,
    driver text,
    trip text not null,
    start_time timestamptz,
    end_time timestamptz,
    kind text not null,
    severity text not null,
    time timestamptz,
    local_time timestamp,
    duration_s real,
    peak_g real,
    speed_kmh real,
    limit_kmh real,
    link_id bigint,
    lon double precision,
    lat double precision,
    geom geometry (point, 4326) generated always as (st_point(lon, lat, 4326)) stored
);
create index on driving_event (vehicle, start_time);
create index on driving_event using gist (geom);

comment on table driving_event is 'A harsh manoeuvre, or up to half a minute of speeding.';
comment on column driving_event.fid is 'Key for QGIS.';
comment on column driving_event.source is 'The file, or gps for the loaded GPS.';
comment on column driving_event.vehicle is 'The vehicle.';
comment on column driving_event.driver is 'The driver, if the data names one.';
comment on column driving_event.trip is
'The trip''s id where it has one; else its row, or its vehicle and start.';
comment on column driving_event.start_time is
'When the trip began, if the date and zone are known.';
comment on column driving_event.end_time is 'When the trip ended, if the date and zone are known.';
comment on column driving_event.kind is
'harsh acceleration, harsh braking, harsh cornering or speeding.';
comment on column driving_event.severity is 'low, medium or high.';
comment on column driving_event.time is 'When it peaked.';
comment on column driving_event.local_time is 'When it peaked, on the local clock.';
comment on column driving_event.duration_s is 'Seconds past the threshold.';
comment on column driving_event.peak_g is 'The strongest acceleration, in g; null for speeding.';
comment on column driving_event.speed_kmh is 'Speed at the peak, in km/h.';
comment on column driving_event.limit_kmh is 'The link''s speed limit in km/h, if known.';
comment on column driving_event.link_id is 'The link, if matched.';
comment on column driving_event.lon is 'Longitude, if known.';
comment on column driving_event.lat is 'Latitude, if known.';
comment on column driving_event.geom is 'Where it peaked.';

create table link_style (
    fid integer primary key,
    link_id bigint not null unique,
    name text,
    drives integer not null,
    driven_km double precision not null,
    harsh_accelerations integer not null,
    harsh_brakings integer not null,
    harsh_cornerings integer not null,
    speedings integer not null,
    events integer not null,
    events_per_100_km double precision,
    geom geometry (linestring, 4326) not null
);
create index on link_style using gist (geom);

comment on table link_style is
'Where driving is harsh: events on each link against the distance driven there.';
comment on column link_style.fid is 'Key for QGIS.';
comment on column link_style.link_id is 'The link.';
comment on column link_style.name is 'Street name.';
comment on column link_style.drives is 'Drives that used it.';
comment on column link_style.driven_km is 'Kilometres driven on it.';
comment on column link_style.harsh_accelerations is 'Number of harsh accelerations.';
comment on column link_style.harsh_brakings is 'Number of harsh brakings.';
comment on column link_style.harsh_cornerings is 'Number of harsh cornerings.';
comment on column link_style.speedings is 'Number of speeding events.';
comment on column link_style.events is 'All four together.';
comment on column link_style.events_per_100_km is
'Their rate; null under 3 drives, which say little about a place.';
comment on column link_style.geom is 'Centre line.';
