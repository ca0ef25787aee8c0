"""Finding and opening the files that a command is given."""
