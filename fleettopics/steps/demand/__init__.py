"""Count the trips, flows and vacant spells, and estimate the advice."""
