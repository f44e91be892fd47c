#!/usr/bin/env bash
# Reads the two templates, and starts an artifact from them.
grep --only-matching 'function initializeSeed(seed)' "$S/templates/generator_template.js"
sed 's/TITLE - EDIT/Drift/' "$S/templates/viewer.html" >art.html
template=$S/templates/generator_template.js
[ ! -e "$template.txt" ] || template=$template.txt
cp "$template" sketch.js
sha256sum art.html sketch.js
