"""HTTP routes: the maps' data, downloads and the API."""
