#!/usr/bin/env bash
# Writes a task's brief, and the package for its review.
printf '# Plan\n\n## Task 1: Greet\nPrint hello.\n\n## Task 2: Part\nPrint goodbye.\n' >plan.md
git add . && git commit --quiet -m 'Add the plan'
workspace=$("$S/scripts/sdd-workspace" plan.md)
"$S/scripts/task-brief" plan.md 1
echo 'print("hello")' >greet.py
git add . && git commit --quiet -m Greet
"$S/scripts/review-package" plan.md HEAD~1 HEAD
cat "$workspace"/*
git status --short
