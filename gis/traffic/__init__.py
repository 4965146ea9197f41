"""The layer of link speeds."""
