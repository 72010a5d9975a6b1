"""Finding the wanted columns among a table's own."""
