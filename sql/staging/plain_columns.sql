-- Array columns are excluded: their statistics are slow to collect, and no plan uses them.
select array_agg(attname::text)
from pg_attribute
inner join pg_type on pg_attribute.atttypid = pg_type.oid
where attrelid = %(parent)s::regclass and attnum > 0 and typcategory != 'A';
