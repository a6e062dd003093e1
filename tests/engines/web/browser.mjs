// node browser.mjs ADAPTER JOBS.json: draws each job in Chromium with that adapter, a module of this folder.
//
// A job has a `model`, a `size`, a `background`, `views`, `statements` and the path `out` of a PNG, which gets the
// pictures one below the other. An adapter's default export takes a canvas, and returns a function that takes a job
// and the model's URL and yields pictures: RGBA bytes, bottom row first.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const SUITE = fileURLToPath(new URL("..", import.meta.url));
const IMPORTS = { three: "/node_modules/three/build/three.module.js", "three/": "/node_modules/three/" };
const PAGE = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script><link rel="icon" href="data:,">`;

const [adapter, jobsFile] = process.argv.slice(2);
const jobs = JSON.parse(readFileSync(jobsFile, "utf8"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  // Through the system's OpenGL the engines share okeditor's rasteriser. Chromium's own rounds edges otherwise.
  args: ["--use-angle=gl", "--ignore-gpu-blocklist", "--disable-gpu-watchdog"],
});

async function openPage() {
  const page = await browser.newPage();
  page.on("console", (message) => message.type() === "error" && console.error(message.text()));
  page.on("pageerror", (error) => console.error(error.message));
  // Every request is answered from a file: nothing goes to the network.
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: PAGE });
    const model = pathname.match(/^\/(\d+)\.glb$/);
    const path = model ? jobs[model[1]].model : join(SUITE, pathname);
    return existsSync(path) ? route.fulfill({ path }) : route.abort();
  });
  await page.goto("http://localhost/");
  await page.evaluate(
    async ([adapter, size]) => {
      const { start } = await import("/web/page.mjs");
      window.draw = await start(adapter, size);
    },
    [adapter, jobs[0].size],
  );
  return page;
}

// Filament's order depends on ids that count up from its start, so each of its jobs gets a new page.
const reusesPage = adapter !== "filament";
let page;
for (const [index, job] of jobs.entries()) {
  if (!page || page.isClosed()) page = await openPage();
  try {
    const png = await page.evaluate(([job, url]) => window.draw(job, url), [job, `/${index}.glb`]);
    writeFileSync(job.out, Buffer.from(png.split(",")[1], "base64"));
    if (!reusesPage) await page.close();
  } catch (error) {
    console.error(`${job.name}: ${error.message}`);
    await page.close();
  }
}
await browser.close();
