#!/usr/bin/env bash
# The newest Python, on which a test tries the private modules that the hooks use for speed.
source "$(dirname "$0")/../common.sh"
conda_forge python 'python>=3.14'
