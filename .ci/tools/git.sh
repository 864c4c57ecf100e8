#!/usr/bin/env bash
# The newest git, for reftable, SHA-256 and config-based hooks; OpenSSH, for keys and for syncing over SSH; and LFS.
source "$(dirname "$0")/../common.sh"
debian openssh-client openssh-server
conda_forge git 'git>=2.54'
# Debian's package would write to the system's git config.
conda_forge lfs git-lfs
