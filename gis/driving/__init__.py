"""The layers and report sections of the driving styles."""
