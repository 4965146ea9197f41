"""The layers of zones and places."""
