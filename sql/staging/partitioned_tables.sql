select array_agg(relname::text) as names
from pg_class
where relnamespace = quote_ident(current_schema)::regnamespace and relkind = 'p';
