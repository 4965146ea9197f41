"""Fit and publish the mobility topics."""
