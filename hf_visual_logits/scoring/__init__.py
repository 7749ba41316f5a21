"""Matching words and photos."""
