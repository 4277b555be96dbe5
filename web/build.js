// Compile the kernels and bundle the lab: `node build.js PYTHON [--check]`.
// The results are committed, so that the book needs Python alone. --check compares instead.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const [python, check] = process.argv.slice(2);
const here = fileURLToPath(new URL(".", import.meta.url));

function compile() {
  const folder = mkdtempSync(join(tmpdir(), "kernels-"));
  const output = join(folder, "kernels.wasm");
  const flags =
    "--target=wasm32-freestanding -O3 -msimd128 -nostdlib -s -Wall -Werror -Wl,--no-entry";
  const command = ["-m", "ziglang", "cc", ...flags.split(" "), "engine/kernels.c", "-o", output];
  execFileSync(resolve(python), command, { cwd: here, stdio: "inherit" });
  const wasm = readFileSync(output);
  rmSync(folder, { recursive: true });
  return wasm;
}

function bundle(entry, options) {
  const common = {
    absWorkingDir: here,
    bundle: true,
    minify: true,
    write: false,
    target: "es2022",
  };
  return buildSync({ entryPoints: [entry], ...common, ...options }).outputFiles[0].text;
}

const define = { WORKER_SOURCE: JSON.stringify(bundle("engine/worker.ts")) };
const banner = { js: "// Built from web/ by `make web`. Do not edit." };
const products = {
  "kernels.wasm": compile(),
  "lab.js": bundle("ui/main.ts", { globalName: "vanishingLab", define, banner }),
};
for (const [name, content] of Object.entries(products)) {
  const path = join(here, "../src/helpers/lab/built", name);
  if (!check) writeFileSync(path, content);
  else if (!readFileSync(path).equals(Buffer.from(content))) {
    console.error(`src/helpers/lab/built/${name} is not what web/ builds. Run \`make web\`.`);
    process.exitCode = 1;
  }
}
