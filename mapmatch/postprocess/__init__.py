"""Convert a decoded path to route segments, matched positions, confidences and frames."""
