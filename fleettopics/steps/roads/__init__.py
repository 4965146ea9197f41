"""Import or download the road network."""
