"""The Python interface: DataFrames in and out, a client of the service, and models from scikit-learn."""
