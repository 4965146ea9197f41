"""Match the fixes to the roads."""
