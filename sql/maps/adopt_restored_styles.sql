-- QGIS looks up styles by database name, which a restore may have changed.
update public.layer_styles as restored
set f_table_catalog = current_database()
where
    restored.f_table_schema = (current_schemas(false))[2]
    and restored.f_table_catalog != current_database()
    and not exists (
        select 1 from public.layer_styles as other
        where
            other.f_table_catalog = current_database()
            and other.f_table_schema = restored.f_table_schema
            and other.f_table_name = restored.f_table_name
            and other.stylename = restored.stylename
    );

-- pg_restore --no-privileges keeps the table's row policy, but not the grant that it limits.
do $$
begin
    if exists (
        select from pg_class inner join pg_policy on polrelid = pg_class.oid
        where pg_class.oid = 'public.layer_styles'::regclass and polname = 'of_usable_schemas'
            and relrowsecurity and relacl is null and pg_has_role(relowner, 'usage')
    ) then
        grant select on public.layer_styles to public;
    end if;
end $$;
