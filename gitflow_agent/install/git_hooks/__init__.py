"""Putting our hooks where git runs them."""
