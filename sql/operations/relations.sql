select relation.relname
from pg_class as relation
inner join pg_namespace as owner on relation.relnamespace = owner.oid
where
    relation.relkind in ('r', 'v', 'm')
    and owner.nspname = current_schema()
    and to_regclass('stored_format') is not null;
