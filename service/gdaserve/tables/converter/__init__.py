"""Converting a file to comma-separated text in a process of its own, with caps on memory and time."""
