"""A file or a DataFrame to numbers, labels and ids."""
