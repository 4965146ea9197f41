"""The hidden Markov model: observations, candidate states, probabilities and decoding."""
