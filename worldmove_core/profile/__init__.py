"""The features of a cell, and the commuting model."""
