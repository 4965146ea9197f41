"""Simulate a city and a fleet with known ground truth."""
