"""The layers of matched fixes."""
