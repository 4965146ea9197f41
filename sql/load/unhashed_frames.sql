-- Formats 9 and 10 stored a frame with an empty head, under a digest that only Polars 1 computes.
select load_id, options, fixes, first_time, last_time
from load
where head = ''
order by load_id;
