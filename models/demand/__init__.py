"""Demand models: pick-up and hail rates per link, and the distribution of trip distances."""
