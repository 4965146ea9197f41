"""Load GPS files into gps_point and rejected_row, and unload them."""
