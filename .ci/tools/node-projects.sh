#!/usr/bin/env bash
# Mocha, and programs that JavaScript projects put around their runner.
source "$(dirname "$0")/../common.sh"
npm_packages node-projects mocha@11 pnpm@10 c8@10
