"""The catalogue, search, boundaries and grids."""
