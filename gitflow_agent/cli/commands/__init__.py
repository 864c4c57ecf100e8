"""A file for each command, named after it. They read options, call the library, and print.

The help imports every one of them, so they import what is slow inside their functions.
"""
