// Bundles the pages, and their tests.
//   node build.js report FILE.html
//   node build.js playground FOLDER PROGRAM_FOLDER
//   node build.js serve FOLDER [PORT]
//   node build.js tests FOLDER

import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

import { build, context } from "esbuild";

const here = path.dirname(fileURLToPath(import.meta.url));
/** @satisfies {import("esbuild").BuildOptions} */
const common = {
  absWorkingDir: here,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: ["chrome111", "firefox121", "safari16.4"],
  loader: { ".toml": "text" },
  logLevel: "warning",
};

/**
 * The licences that must travel with a bundle: ours, and those of the libraries in it.
 * @param {import("esbuild").Metafile} metafile
 */
function licences(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const libraries = [...folders].sort().map((folder) => {
    const file = readdirSync(path.join(here, folder)).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file`);
    return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(path.join(here, folder, file), "utf8")}`;
  });
  return [`acksim\n\n${readFileSync(path.join(here, "../../LICENSE"), "utf8")}`, ...libraries].join("\n\n");
}

/** @param {string} file */
async function report(file) {
  const entryPoints = ["src/report/main.tsx"];
  const { outputFiles, metafile } = await build({ ...common, entryPoints, outdir: "dist", write: false });
  const output = (/** @type {string} */ ending) =>
    outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const page = readFileSync(path.join(here, "src/report/report.html"), "utf8")
    .replace("<!-- style -->", () => `<style>${output(".css")}</style>`)
    .replace("<!-- script -->", () => `<script>${output(".js")}</script>\n<!--\n${licences(metafile)}\n-->`);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, page);
}

/**
 * @param {string} outdir
 * @param {string} program
 */
async function playground(outdir, program) {
  const { metafile } = await build({ ...common, entryPoints: ["src/playground/main.tsx"], outdir });
  await build({
    ...common,
    entryPoints: ["src/playground/worker.ts"],
    outdir,
    format: "esm",
    external: ["./program.js"],
  });
  for (const name of ["program.js", "program.wasm"])
    copyFileSync(path.join(program, name), path.join(outdir, name));
  copyFileSync(path.join(here, "src/playground/index.html"), path.join(outdir, "index.html"));
  const ofProgram = readFileSync(path.join(program, "program-licences.txt"), "utf8");
  writeFileSync(path.join(outdir, "licences.txt"), `${licences(metafile)}\n\n${ofProgram}`);
}

/**
 * Without a port, it takes the first free one from 8000 on.
 * @param {string} servedir
 * @param {string} port
 */
async function serve(servedir, port) {
  const host = "127.0.0.1";
  const server = await (await context({})).serve({ servedir, host, port: port ? Number(port) : undefined });
  process.stdout.write(`The playground is at http://${host}:${server.port}/ until you press Ctrl-C.\n`);
}

/** @param {string} outdir */
async function tests(outdir) {
  const entryPoints = ["../../tests/web/*.test.ts", "../../tests/web/*.bench.ts"];
  await build({
    absWorkingDir: here,
    entryPoints,
    outdir,
    bundle: true,
    format: "esm",
    packages: "external",
    platform: "node",
    tsconfigRaw: {},
  });
}

const [what, target = "", extra = ""] = process.argv.slice(2);
if (what === "report") await report(path.resolve(target));
else if (what === "playground") await playground(path.resolve(target), path.resolve(extra));
else if (what === "serve") await serve(path.resolve(target), extra);
else if (what === "tests") await tests(path.resolve(target));
else throw new Error("name report, playground, serve or tests");
