#!/usr/bin/env bash
# Runs the first message of the README.md that it is given, with a retry and a replay.
set -euo pipefail

commands=$(sed -n '/^holdfast queue create orders/,/^```/p' "$1" | sed '$d')
output=$(bash -c "$commands")
echo "$output"
[[ $output == *$'\norder 4711' ]]
[[ $(holdfast audit --action replay) == *orders.DLQ* ]]
