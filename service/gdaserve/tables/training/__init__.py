"""Reading a whole table to fit a model to."""

from gdaserve.tables.training.selection import Roles
from gdaserve.tables.training.table import TrainingTable, read_training

__all__ = ["Roles", "TrainingTable", "read_training"]
