select attname
from pg_partitioned_table
inner join pg_attribute on partrelid = attrelid and partattrs[0] = attnum
where partrelid = %(parent)s::regclass;
