select
    attname::text as name,
    format_type(atttypid, null) as type
from pg_attribute
where attrelid = %(table)s::regclass and attnum > 0;
