"""Models: their endpoints, names, prices and sizes."""
