"""Reading a whole table to fit a model to."""

from gdaserve.tables.training.table import TrainingTable, read_training

__all__ = ["TrainingTable", "read_training"]
