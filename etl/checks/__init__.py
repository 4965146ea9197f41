"""Heuristic checks for misinterpreted input. Each raises only on strong statistical evidence."""
