-- A day's share of trip_heat. The trips step deletes the days that it changes.
create table stored_day_heat (
    width double precision not null,  -- of a cell, in degrees
    day date not null,
    x integer not null,
    y integer not null,
    pickups integer not null,
    dropoffs integer not null
);
create index on stored_day_heat (day);
