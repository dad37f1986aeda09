"""Flows, presence, metrics, laws and applications of a run."""
