#!/usr/bin/env bash
# Starts the project's server, and tries its page in a browser.
echo '{"scripts": {"dev": "node server.js"}}' >package.json
cat >server.js <<'JS'
const page = `<button onclick="this.textContent = 'Saved'; console.log('saved')">Save</button>`;
require("http").createServer((_, reply) => reply.setHeader("content-type", "text/html").end(page)).listen(5173);
JS
grep --only-matching 'page.on("console"' "$S/examples/console_logging.py"
cat >automation.py <<'PYTHON'
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(headless=True)
    page = browser.new_page()
    page.goto("http://localhost:5173")
    page.wait_for_load_state("networkidle")
    page.click("text=Save")
    print("The button says", page.inner_text("button"))
    page.screenshot(path="/tmp/inspect.png", full_page=True)
    browser.close()
PYTHON
python "$S/scripts/with_server.py" --server 'npm run dev' --port 5173 -- python automation.py | sort
pictures /tmp/inspect.png
rm /tmp/inspect.png
