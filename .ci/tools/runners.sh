#!/usr/bin/env bash
# The test runners whose results we read. pytest is in the lock file, and Node and cargo are on the machine.
source "$(dirname "$0")/../common.sh"
conda_forge go go-nocgo
npm_packages runners jest@30 vitest@3 typescript@5
