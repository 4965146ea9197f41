"""Definitions that every package may import. They import no other part of fleettopics."""
