"""A file for each format that can be imported, and their list in `registry`."""
