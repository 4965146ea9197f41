"""Readers for driving-style inputs: samples, trip tables, NGSIM data, labels and weather."""
