-- The hour with the most trips before noon, and the one from noon on. Workdays take precedence.
select distinct on (rhythm.hour < 12)
    rhythm.day_type,
    rhythm.hour
from daily_rhythm as rhythm
inner join
    advice_hours as advised
    on rhythm.day_type = advised.day_type and rhythm.hour = advised.hour
where rhythm.trips > 0
order by rhythm.hour < 12 desc, rhythm.day_type desc, rhythm.trips desc, rhythm.hour asc;
