select day.relname
from pg_inherits
inner join pg_class as day on pg_inherits.inhrelid = day.oid
where
    pg_inherits.inhparent = any(%(parents)s::regclass[])
    and substring(day.relname from '\d{8}')::date < %(before)s;
