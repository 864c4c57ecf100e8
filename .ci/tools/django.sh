#!/usr/bin/env bash
# Django, whose test runner we read.
source "$(dirname "$0")/../common.sh"
conda_forge django python=3.12 django=5.2 tblib
