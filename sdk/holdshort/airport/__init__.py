"""The airport: its taxiway graph, routes, control areas and aircraft types."""
