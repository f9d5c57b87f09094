// Runs on the application's own Node, and calls one exported function.
//
// Usage: worker.mjs FILE NAME MARK, in the project's folder. It reads a line of JSON for each case, and writes one
// that starts with MARK, which tells it from what the application prints.

import { createRequire } from "node:module";
import path from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";

const [file, name, mark] = process.argv.splice(2);
const root = process.cwd();
const MOST_FRAMES = 8;
const BACKGROUND_WORK = /Timeout|TCP|Connect|Process/;

const cases = createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
const write = process.stdout.write.bind(process.stdout);
Object.defineProperty(process, "stdin", { value: Readable.from([]) }); // the application must not read the cases

function send(message) {
  write(`\n${mark}${JSON.stringify(message, asData)}\n`);
}

async function load() {
  const absolute = path.resolve(file);
  const tsx = findTsx(absolute);
  if (tsx) await import(pathToFileURL(tsx));
  let module;
  try {
    module = await import(pathToFileURL(absolute));
  } catch (error) {
    if (!tsx && /\.[cm]?tsx?$/.test(file) && /^ERR_(UNKNOWN_FILE_EXTENSION|UNSUPPORTED_TYPE)/.test(error?.code)) {
      throw `Node ${process.version} cannot run ${file} by itself. Run: npm install --save-dev tsx`;
    }
    throw error;
  }
  const parts = name.split(".");
  let owner;
  let value = parts[0] in module ? module : module.default; // where CommonJS has its exports
  if (name === "default" && typeof module.default?.default === "function") value = module.default;
  for (const part of parts) [owner, value] = [value, value?.[part]];
  if (typeof value !== "function") {
    const names = Object.entries({ ...module.default, ...module }).filter(([, item]) => typeof item === "function");
    throw `${file} exports no function ${name}; it exports ${names.map(([key]) => key).join(", ") || "none"}`;
  }
  return value.bind(owner);
}

function findTsx(from) {
  try {
    return createRequire(from).resolve("tsx");
  } catch {
    return undefined;
  }
}

// A stream, or a response, becomes its text.
async function finished(value) {
  if (typeof Response !== "undefined" && value instanceof Response) return value.text();
  const stream = value?.textStream ?? value;
  if (!stream?.[Symbol.asyncIterator] && stream?.[Symbol.toStringTag] !== "Generator") return value;
  const decoder = new TextDecoder();
  let text = "";
  for await (const piece of stream) {
    const data = piece instanceof Uint8Array ? decoder.decode(piece, { stream: true }) : asData("", piece);
    if (typeof data !== "string") throw "the function's stream holds something other than text";
    text += data;
  }
  return text;
}

function asData(key, converted) {
  const value = this?.[key] ?? converted; // as it was before its own toJSON
  if (value?.lc_namespace && typeof value.content === "string") return value.content; // a message of LangChain
  return typeof converted === "bigint" ? String(converted) : converted;
}

// The error on one line, with the application's own frames.
function describe(error) {
  if (!(error instanceof Error)) return typeof error === "string" ? error : JSON.stringify(error);
  const frames = String(error.stack)
    .split("\n")
    .map((line) => line.replace(`${pathToFileURL(root)}/`, root + path.sep))
    .filter((line) => /^\s+at /.test(line) && line.includes(root + path.sep) && !line.includes("node_modules"))
    .map((line) => line.split(root + path.sep)[1].replace(/:\d+\)?$/, "").replaceAll(path.sep, "/"));
  const summary = `${error.name}: ${error.message}`.replace(/\s+/g, " ");
  return frames.length ? `${frames.slice(0, MOST_FRAMES).reverse().join(" > ")}: ${summary}` : summary;
}

function pendingWork() {
  return (process.getActiveResourcesInfo?.() ?? []).filter((kind) => BACKGROUND_WORK.test(kind)).length;
}

async function serve(call) {
  send({ ready: true, can_start_anew: false });
  for await (const line of cases) {
    try {
      const { input, query, ...context } = JSON.parse(line);
      const before = pendingWork();
      const value = await finished(await (query === undefined ? call(input) : call(query, context)));
      await new Promise(setImmediate); // in which a client lets go of its connection
      send({ value: value ?? null, is_busy: pendingWork() > before });
    } catch (error) {
      send({ error: describe(error) });
    }
  }
  process.exit();
}

await load().then(serve, (error) => send({ error: describe(error) }));
