"""The strict reading of verdicts and plans, for the moment at which they are handed in.

The fold reads stored documents with `rules.documents`, which can never change. So a document is read here as its author
meant it, or refused, and is then put in a form that the fold reads in the same way.
"""
