"""Statistical models by feature. Inputs and outputs are arrays and DataFrames."""
