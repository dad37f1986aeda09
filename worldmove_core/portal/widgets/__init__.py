"""The controls, maps and charts from which pages and views are put together."""
