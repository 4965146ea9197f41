"""The database: its SQL files, and the Python that connects, migrates and copies in bulk."""
