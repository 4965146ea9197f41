"""The layers and the report section of pick-ups, drop-offs and flows."""
