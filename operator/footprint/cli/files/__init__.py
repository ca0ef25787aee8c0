"""Files, as people have them, to plain data that remembers its lines."""
