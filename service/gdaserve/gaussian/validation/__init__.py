"""Scoring training rows as if they were new."""
