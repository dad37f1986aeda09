"""Work that outlives a page, and the limits on it."""
