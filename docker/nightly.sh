#!/bin/sh
# Run now, and then every day at RUN_AT. The settings are in ./fleettopics.toml.
set -u
trap 'kill "$!" 2>/dev/null; wait; exit 0' INT TERM
date --date "${RUN_AT:=03:00}" >/dev/null || exit 2

while :; do
    # In the background, so that a signal is handled immediately.
    fleettopics run &
    wait "$!" || echo "fleettopics run ended with exit code $?" >&2
    now=$(date +%s)
    next=$(date --date "$RUN_AT" +%s)
    [ "$next" -gt "$now" ] || next=$(date --date "tomorrow $RUN_AT" +%s)
    sleep $((next - now)) &
    wait "$!"
done
