"""One offline page on which a reader can move the threshold."""
