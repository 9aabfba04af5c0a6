"""The pieces that every plot is made of."""
