"""Counts that add up across batches, and the thresholds that a coarse sweep keeps."""
