"""What steers a project's tests: files known by name, the scripts of its checks, and parts of mixed files."""
