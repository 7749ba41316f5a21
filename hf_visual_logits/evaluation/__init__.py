"""Metrics for stories, and intervals around them."""
