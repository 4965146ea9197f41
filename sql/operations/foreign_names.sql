-- The objects in a schema that have one of these names.
select relname::text as name from pg_class
where relnamespace = to_regnamespace(quote_ident(%(schema)s)) and relname = any(%(names)s::text[])
union
select proname::text as name from pg_proc
where pronamespace = to_regnamespace(quote_ident(%(schema)s)) and proname = any(%(names)s::text[])
order by name;
