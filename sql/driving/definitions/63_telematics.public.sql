create or replace view telematics_sample as
select
    drive.source,
    drive.vehicle,
    drive.driver,
    drive.trip,
    sample.elapsed_s,
    drive.start_time + sample.elapsed_s * interval '1 second' as time,
    drive.local_time + sample.elapsed_s * interval '1 second' as local_time,
    sample.speed_kmh,
    sample.acceleration_ms2,
    sample.lateral_ms2,
    sample.heading,
    sample.lon,
    sample.lat
from telematics_drive as drive
cross join
    unnest(
        drive.elapsed_s, drive.speed_kmh, drive.acceleration_ms2, drive.lateral_ms2,
        drive.heading, drive.lon, drive.lat
    ) as sample (elapsed_s, speed_kmh, acceleration_ms2, lateral_ms2, heading, lon, lat);

comment on view telematics_sample is
'A sample read from files, as the methods saw it: at most one a second.';
comment on column telematics_sample.source is 'The file.';
comment on column telematics_sample.vehicle is 'The vehicle.';
comment on column telematics_sample.driver is 'The driver, if the file names one.';
comment on column telematics_sample.trip is 'The drive.';
comment on column telematics_sample.elapsed_s is 'Seconds since the drive began.';
comment on column telematics_sample.time is 'The moment, if the date and zone are known.';
comment on column telematics_sample.local_time is 'The same on the local clock, if known.';
comment on column telematics_sample.speed_kmh is 'Speed in km/h.';
comment on column telematics_sample.acceleration_ms2 is 'Longitudinal acceleration in m/s².';
comment on column telematics_sample.lateral_ms2 is
'Lateral acceleration in m/s², positive to the right.';
comment on column telematics_sample.heading is 'Degrees clockwise from north.';
comment on column telematics_sample.lon is 'Longitude, if known.';
comment on column telematics_sample.lat is 'Latitude, if known.';
