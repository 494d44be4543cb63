"""Read recordings: one reader per family of formats."""
