#!/usr/bin/env bash
# Draws the flowchart of a skill that is being written.
mkdir some-skill
# shellcheck disable=SC2016
printf '```dot\ndigraph steps { "Write a test" -> "See it fail" }\n```\n' >some-skill/SKILL.md
"$S/render-graphs.js" some-skill
"$S/render-graphs.js" some-skill --combine
sha256sum some-skill/diagrams/*
