-- `db reader` gives its roles default privileges in the private schema.
select distinct pg_get_userbyid(privilege.grantee)::text as role
from pg_default_acl as defaults
cross join aclexplode(defaults.defaclacl) as privilege
where
    defaults.defaclnamespace = quote_ident(current_schema)::regnamespace
    and privilege.grantee != 0;
