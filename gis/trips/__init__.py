"""The layers of trips and driven paths."""
