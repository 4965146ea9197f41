"""Step declarations, the runner, the workers and the change log. It imports no feature."""
