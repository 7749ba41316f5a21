"""Sentences and words, and reading them from files."""
