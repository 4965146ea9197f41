"""Latent Dirichlet allocation (LDA): corpora, three engines, tuning and evaluation."""
