"""The tour: one task through a scratch repository, with the real commands, hooks and signatures."""
