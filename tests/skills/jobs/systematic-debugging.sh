#!/usr/bin/env bash
# Reads the example, and finds the test that leaves a file behind.
grep --only-matching 'export function waitForEventCount' "$S/condition-based-waiting-example.ts"
echo '{"scripts": {"test": "node"}}' >package.json
mkdir src
echo >src/a.test.js
echo 'require("fs").writeFileSync("stray.db", "")' >src/b.test.js
"$S/find-polluter.sh" stray.db 'src/**/*.test.js' >found.txt || echo "exit $?"
grep 'Test: src/b.test.js\|Test: ./src/b.test.js' found.txt
