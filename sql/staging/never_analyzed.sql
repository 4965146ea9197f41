select relname from pg_class
where oid = any(%(names)s::regclass[]) and reltuples <= 0;
