"""From rows to a density: the kinds of model, and the methods that fit them."""
