"""Driving styles: kinematics, clustering and four published methods."""
