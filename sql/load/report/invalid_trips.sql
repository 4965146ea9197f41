select reason, count(*) as trips
from trip
where not valid
group by reason
order by trips desc, reason asc;
