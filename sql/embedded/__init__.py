"""The embedded PostGIS server, which is used when the setting `database` is unset."""
