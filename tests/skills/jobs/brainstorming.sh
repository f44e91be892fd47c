#!/usr/bin/env bash
# Starts the visual companion, shows a browser two screens, reads the user's choice, and stops the server.
started=$("$S/scripts/start-server.sh" --project-dir "$PWD" --open)
url=$(jq -r .url <<<"$started") screens=$(jq -r .screen_dir <<<"$started") state=$(jq -r .state_dir <<<"$started")
outside - "$url" "$screens" <<'PYTHON'
import pathlib, sys
from playwright.sync_api import sync_playwright

url, screens = sys.argv[1], pathlib.Path(sys.argv[2])
(screens / "first.html").write_text("<h2>First screen</h2>")
with sync_playwright() as playwright:
    page = playwright.chromium.launch().new_page()
    page.goto(url)
    print(page.get_by_text("First screen").inner_text())
    page.wait_for_timeout(2000)
    (screens / "second.html").write_text('<div class="option" data-choice="b" onclick="toggleSelect(this)">Two columns</div>')
    # The page reloads by itself.
    page.get_by_text("Two columns").click()
    page.wait_for_timeout(2000)
PYTHON
eventually test -s "$state/events"
jq -r .choice "$state/events"
"$S/scripts/stop-server.sh" "$(dirname "$state")"
eventually is_closed "$url"
