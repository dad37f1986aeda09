"""Generation, the run folder and the cache."""
