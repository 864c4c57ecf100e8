"""Reading code as syntax trees: its tests, its mutants, and which code a test reaches. Nothing here runs anything."""
