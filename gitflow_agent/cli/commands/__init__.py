"""A file for each command, named after it. They read options, call the library, and print."""
