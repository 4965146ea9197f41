"""The layers and report sections of the topic models."""
