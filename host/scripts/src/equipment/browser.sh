#!/bin/sh
# Gives the browser drivers among the packages in this folder a Chromium. The system's is taken if it has one that starts,
# which saves a large download for each version of Playwright.
set -eu

for name in chromium chromium-browser google-chrome google-chrome-stable; do
  if "$name" --version >/dev/null 2>&1; then
    browser=$(command -v "$name")
    ln -sf "$browser" chromium
    break
  fi
done

if [ -d playwright/driver ]; then
  node=playwright/driver/node driver=$PWD/playwright/driver/package
elif [ -d node_modules/playwright-core ]; then
  node=node driver=$PWD/node_modules/playwright-core
else
  [ -n "${browser:-}" ]
  exit
fi
[ -n "${browser:-}" ] || exec "$node" "$driver/cli.js" install --only-shell chromium

# Only a launch that fails says where Playwright expects its browser.
exec "$node" -e '
const [, driver, browser] = process.argv;
for (const headless of [true, false]) {
  require(driver).chromium.launch({ headless }).then((launched) => launched.close(), (error) => {
    const expected = /exist at (.+)/.exec(error.message)?.[1];
    if (!expected || fs.existsSync(expected)) return;
    fs.mkdirSync(path.dirname(expected), { recursive: true });
    fs.symlinkSync(browser, expected);
  });
}' "$driver" "$browser"
