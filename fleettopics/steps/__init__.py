"""The pipeline steps, which connect the database to the algorithms."""
