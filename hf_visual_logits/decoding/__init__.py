"""Steering `generate()` towards an album."""
