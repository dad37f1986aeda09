"""Population, POIs, flows and traces, from services and files."""
