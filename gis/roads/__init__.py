"""The layer of road links."""
