"""Map matching: assign GPS fixes to road links and reconstruct routes, without a database."""

# Lazy, so that reading roads does not import Numba.
lazy from .frames import match, routes
lazy from .leuven import LeuvenMatcher
lazy from .matcher import Matcher
lazy from .postprocess.results import REASONS, Matches

__all__ = ["REASONS", "LeuvenMatcher", "Matcher", "Matches", "match", "routes"]
