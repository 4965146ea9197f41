-- Resolve a relation name, exact or case-folded, schema-qualified or on the search path.
select relation.oid::regclass::text
from pg_class as relation
inner join pg_namespace as owner on relation.relnamespace = owner.oid
cross join
    lateral (select array[%(name)s, lower(%(name)s), replace(%(name)s, '"', '')]) as typed (names)
where
    relation.relkind in ('r', 'v', 'm', 'p', 'f')
    and (
        owner.nspname || '.' || relation.relname = any(typed.names)
        or (relation.relname = any(typed.names) and pg_table_is_visible(relation.oid))
    )
order by relation.relname = %(name)s desc
limit 1;
