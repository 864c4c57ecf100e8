"""What must hold for a task to leave its phase: a file for each requirement, and their list in `evaluation`."""
