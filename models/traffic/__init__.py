"""Traffic models: pass counts and median speeds per link and hour."""
