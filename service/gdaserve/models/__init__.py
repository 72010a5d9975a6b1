"""Specs, training, the fitted file, and the set of models being served."""
