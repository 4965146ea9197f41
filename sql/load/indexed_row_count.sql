-- reltuples is a real, which is exact only below 2^24.
select reltuples::bigint as row_count
from pg_class
where oid = %(table)s::regclass and reltuples between 1 and 2 ^ 24 - 1;
