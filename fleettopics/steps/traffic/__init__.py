"""Aggregate the routes into link volumes and speeds."""
