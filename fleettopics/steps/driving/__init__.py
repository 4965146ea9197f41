"""Driving styles: fit a method on files or the loaded GPS, and score new drives with it."""
