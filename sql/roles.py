"""Create read-only roles and grant their privileges."""

from psycopg import sql

from fleettopics.sql import catalog
from fleettopics.sql.database import Connection, Database


def role_exists(connection: Connection, role: str) -> bool:
    return bool(connection.execute(t"select from pg_roles where rolname = {role}").rowcount)


def create_login_role(connection: Connection, role: str, password: str) -> None:
    # Hash on the client, so that the plaintext password cannot appear in the server log.
    hashed = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256")
    connection.execute(t"create role {role:i} login password {hashed.decode():l}")


def grant_read_access(connection: Connection, database: Database, role: str) -> None:
    """Grant `role` SELECT on the dataset's relations, but not on others in the public schema."""
    public, private = database.schema, database.private_schema
    objects = catalog.list_own_objects()
    relations = sql.SQL(", ").join(
        sql.Identifier(public, name) for name, kind in objects.items() if kind != "function"
    )
    connection.execute(
        t"grant usage on schema {public:i}, {private:i} to {role:i}; "
        t"grant select on {relations:q} to {role:i}; "
        t"grant select on all tables in schema {private:i} to {role:i}; "
        t"alter default privileges in schema {private:i} grant select on tables to {role:i}; "
        t"alter default privileges in schema {public:i} revoke select on tables from {role:i}"
    )
