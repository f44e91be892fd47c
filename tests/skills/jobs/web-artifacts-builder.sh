#!/usr/bin/env bash
# Starts a React project, writes a page with a shadcn component, and bundles it into one file.
bash "$S/scripts/init-artifact.sh" demo >&2
cd demo || exit
cat >src/App.tsx <<'TSX'
import { Button } from "@/components/ui/button";
export default function App() { return <Button>Press here</Button>; }
TSX
# Vite's template now has an icon that the skill's script misses, and Parcel can't find.
sed -i '/rel="icon"/d' index.html
bash "$S/scripts/bundle-artifact.sh" >&2
outside - "file://$PWD/bundle.html" <<'PYTHON'
import sys
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch().new_page()
    page.goto(sys.argv[1])
    print(page.get_by_role("button").inner_text())
PYTHON
