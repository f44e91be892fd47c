#!/usr/bin/env bash
# What each job starts with. It runs in a new repository, and $S is the folder of the skill that an assistant is given.

export GIT_AUTHOR_NAME=Tester GIT_AUTHOR_EMAIL=tester@example.com GIT_AUTHOR_DATE=2026-01-01T00:00:00Z
export GIT_COMMITTER_NAME=Tester GIT_COMMITTER_EMAIL=tester@example.com GIT_COMMITTER_DATE=2026-01-01T00:00:00Z
git init --quiet --initial-branch main

# Runs code that a model has written for the skill, as the note at the top of the skill's copy says to.
inside() {
  if [ "$WAY" = cordon ]; then cordon skill exec "$SKILL" -- "$@"; else "$@"; fi
}

# A command of Cordon's that the user must run after the install. A job with one counts as needing something.
extra_step() {
  [ "$WAY" = cordon ] || return 0
  echo "cordon $*" >>"$JOB_FOLDER/extra-steps"
  cordon "$@" >&2
}

# Runs Python for the test itself, outside any container, as in playing the user at a browser.
outside() {
  "$NATIVE/bin/python" "$@"
}

eventually() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.1
  done
  echo "it never held that: $*" >&2
  return 1
}

is_closed() {
  ! curl --silent "$1"
}

# Prints each picture's size, and a digest of its pixels.
pictures() {
  outside -c '
import hashlib, sys
from PIL import Image
for name in sys.argv[1:]:
    picture = Image.open(name)
    print(name, picture.size, hashlib.sha256(picture.tobytes()).hexdigest()[:12])' "$@"
}
