select
    indisunique as is_unique,
    substring(pg_get_indexdef(indexrelid) from '^.* USING (\w+)') as method,
    substring(pg_get_indexdef(indexrelid) from '^.* (USING .*)$') as definition
from pg_index
where indrelid = %(parent)s::regclass;
