// Prints what Chromium shows of an optimise run's report. CORDON_SCREENSHOTS names a folder for pictures of it.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1000, height: 800 } });
let requests = 0;
page.on("request", () => requests++);
await page.goto(pathToFileURL(process.argv[2]).href);
const points = page.locator("svg circle");
console.log(
  JSON.stringify({
    title: await page.title(),
    requests,
    active: await page.locator("script, img, link, iframe").count(),
    points: await points.evaluateAll((all) => all.map((point) => point.getAttribute("class"))),
    heights: await points.evaluateAll((all) => all.map((point) => point.getBoundingClientRect().top)),
    rows: await page.locator("tbody tr").allInnerTexts(),
    diffs: await page.locator("details pre").allInnerTexts(),
  }),
);
for (const colorScheme of process.env.CORDON_SCREENSHOTS ? ["light", "dark"] : []) {
  await page.emulateMedia({ colorScheme });
  await page.screenshot({
    path: join(process.env.CORDON_SCREENSHOTS, `report-${colorScheme}.png`),
    fullPage: true,
  });
}
await browser.close();
