// Uses each page of the console on the example: `browse.js PROGRAM [FOLDER_FOR_SCREENSHOTS]`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [program, screenshots] = process.argv.slice(2);
const MARKUP = "<img src=x>";

/** @type {(page: import("playwright-core").Page, url: string) => Promise<void>} */
async function browse(page, url) {
  /** @type {(name: string) => Promise<unknown>} */
  const shoot = async (name) => screenshots && page.screenshot({ path: join(screenshots, `${name}.png`) });
  /** @type {(name: string) => Promise<void>} */
  const press = (name) => page.getByRole("button", { name }).first().click();
  /** @type {(name: string) => Promise<void>} */
  const open = (name) => page.getByRole("link", { name }).click();

  await page.goto(url);
  await page.locator("tr[tabindex]").nth(screenshots ? 3 : 0).click();
  await page.locator(".timeline .inferred").first().waitFor();
  await page.getByText(/[1-9]\d* fitted/).first().waitFor();
  await shoot("console");
  await press("Pause");
  await page.locator(".badge.paused").waitFor();

  await open("mean-temperature");
  await page.getByRole("columnheader", { name: "mean" }).waitFor();
  await shoot("window");

  await open("New query");
  await page.getByRole("heading", { name: "New query" }).waitFor();
  const editor = page.getByRole("textbox", { name: "Query" });
  await editor.fill((await editor.inputValue()).replace("(Before, After)", "(Before, Afetr)"));
  assert.equal(await page.locator(".flaw").textContent(), "Afetr");
  await shoot("error");
  await editor.fill(`SELECT ("${MARKUP}" AS ?text) WHERE { SEQ(A) DEFINE A { [] a [] } }`);
  await page.getByRole("textbox", { name: "Name" }).fill("markup");
  await press("Start");
  await page.getByRole("cell", { name: MARKUP }).first().waitFor();
  assert.equal(await page.locator("main img").count(), 0);

  await open("Archive");
  await press("Run");
  await page.locator(".chart polyline").nth(3).waitFor();
  await shoot("archive");

  await open("Thresholds");
  await page.getByRole("spinbutton").first().fill("70.5");
  await press("Set");
  await page.getByText("Set to 70.5").waitFor();
  assert.equal(await page.getByRole("spinbutton").first().inputValue(), "70.5");
  await shoot("thresholds");

  await open("Try rules");
  await page.getByRole("cell", { name: ":reading a :Fault" }).click();
  assert.match((await page.locator(".derivation").textContent()) ?? "", /:reading :celsius 91/);
  await shoot("rules");
}

const folder = mkdtempSync(join(tmpdir(), "fyke-console-"));
const server = spawn(program, ["serve", folder, "--example", "--max-delay", "0s", "--listen", "127.0.0.1:0"]);
const exited = once(server, "exit");
try {
  const said = String((await once(server.stderr, "data"))[0]);
  const url = /listening on (\S+)/.exec(said)?.[1] ?? assert.fail(said);
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(90_000);
  /** @type {Error[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await browse(page, url).finally(() => browser.close());
  assert.deepEqual(errors, []);
} finally {
  server.kill();
  await exited;
  rmSync(folder, { recursive: true });
}
