"""Draw sweeps and their points with matplotlib."""
