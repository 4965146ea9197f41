"""Import the districts and the points of interest."""
