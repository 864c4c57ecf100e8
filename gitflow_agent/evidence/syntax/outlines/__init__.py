"""A file of tests as its tests and what they lean on. `units.py` is the model, and each language has a reader."""
