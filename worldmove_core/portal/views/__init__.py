"""The layout of each view of a city."""
