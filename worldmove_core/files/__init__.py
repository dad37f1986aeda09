"""Users' files, all read through one step that maps columns, layer, units, clock and labels to roles."""
