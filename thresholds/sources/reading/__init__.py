"""From a scanned table to arrays of labels and scores."""
