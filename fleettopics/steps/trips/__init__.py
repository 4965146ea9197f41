"""Find the trips, and count the vehicle-days."""
