"""The road network prepared for matching: geometry, spatial index, turn graph and hub labels."""
