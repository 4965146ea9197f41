"""The road network's tables, and readers for each source of roads."""

from .network import Roads, build_roads_from_lines
from .sources import read_roads

__all__ = ["Roads", "build_roads_from_lines", "read_roads"]
