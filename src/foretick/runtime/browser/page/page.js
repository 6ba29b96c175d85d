// Gets the code, loads Python and the game, runs it, and says how it ended.
// Whatever came from a link, a host or the game is shown with `textContent`, and so stays text.

import { Channel } from "./channel.js";
import { ciphersOf } from "./sodium.js";

/**
 * foretick.json, which site/build.py writes.
 * @typedef {object} Site
 * @property {string} script
 * @property {string} rendezvous
 * @property {string} code_pattern
 * @property {string} pyodide
 * @property {string[]} packages
 * @property {string[]} wheels
 * @property {{url: string, integrity: string}} sodium
 * @property {Record<string, string>} archives the folder that each is unpacked in
 * @property {number} bytes about how much there is to load
 */

const MOST_LINES = 200;

const find = (/** @type {string} */ selector) =>
  /** @type {any} */ (document.querySelector(selector));
const [canvas, main, message, progress, form, output] = [
  "canvas",
  "main",
  "#message",
  "progress",
  "form",
  "#output",
].map(find);
const absolute = (/** @type {string} */ url) => new URL(url, location.href).href;
let hasPicture = false;

/** @param {string} text */
function say(text) {
  message.textContent = text;
  main.hidden = hasPicture && !text;
}

/** @param {string} label @param {string} type @returns {Promise<string>} */
function ask(label, type) {
  const input = find("input");
  find("label span").textContent = label;
  input.type = type;
  form.hidden = false;
  input.focus();
  // The game listens to the whole window, and would swallow what is typed.
  form.onkeydown = form.onkeypress = (/** @type {Event} */ event) => event.stopPropagation();
  return new Promise((resolve) => {
    form.onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(input.value);
    };
  });
}

/** @param {string} code as someone typed it */
function tidied(code) {
  return code.replace(/[\s\u2010-\u2015-]/g, "").toUpperCase();
}

/** The only part of the link that reaches the script. @param {string} pattern */
async function getCode(pattern) {
  const link = new URL(location.href);
  let text = link.searchParams.get("code") ?? "";
  for (;;) {
    const code = tidied(text);
    if (new RegExp(`^${pattern}$`).test(code)) {
      link.searchParams.set("code", code);
      history.replaceState(null, "", link);
      return code;
    }
    say(text && "That is not a code, which is 6 letters and digits: ask the host for it again.");
    text = await ask("The host's code:", "text");
  }
}

/** Counts all that is fetched during `work`, by Pyodide too. @type {<T>(bytes: number, work: () => Promise<T>) => Promise<T>} */
async function withProgress(bytes, work) {
  const plainFetch = window.fetch;
  Object.assign(progress, { hidden: false, max: bytes, value: 0 });
  /** @type {(error: Error) => void} */
  let fail;
  const failure = new Promise((_, reject) => {
    fail = reject; // Pyodide waits for ever for some of the files that it cannot get
  });
  window.fetch = async (resource, options) => {
    const response = await plainFetch(resource, options).catch(() => undefined);
    if (!response?.ok) {
      fail(new Error(`${resource} is missing, out of reach, or not the file that was expected`));
      return Response.error();
    }
    const write = (/** @type {Uint8Array} */ chunk) => {
      progress.value += chunk.length;
    };
    response.clone().body?.pipeTo(new WritableStream({ write })).catch(fail);
    return response;
  };
  try {
    return await Promise.race([work(), failure]);
  } finally {
    window.fetch = plainFetch;
    progress.hidden = true;
  }
}

/** @param {string} line */
function print(line) {
  console.log(line);
  output.append(`${line}\n`);
  if (output.childNodes.length > MOST_LINES) output.firstChild.remove();
}

/** @param {Site} site */
async function load(site) {
  const archives = Object.entries(site.archives).map(async ([url, extractDir]) => ({
    extractDir,
    bytes: await (await fetch(url)).arrayBuffer(),
  }));
  const ciphers = fetch(site.sodium.url, { integrity: site.sodium.integrity })
    .then(async (response) => new Blob([await response.blob()], { type: "text/javascript" }))
    .then(async (source) => ciphersOf((await import(URL.createObjectURL(source))).default));
  const { loadPyodide } = await import(absolute(`${site.pyodide}pyodide.mjs`));
  const pyodide = await loadPyodide({
    indexURL: absolute(site.pyodide),
    stdout: print,
    stderr: print,
  });
  /** @type {string[]} */
  const problems = [];
  await pyodide.loadPackage([...site.packages, ...site.wheels.map(absolute)], {
    messageCallback: console.log,
    errorCallback: (/** @type {string} */ problem) => problems.push(problem),
  });
  if (problems.length) throw new Error(problems.join(" "));
  for (const { bytes, extractDir } of await Promise.all(archives)) {
    pyodide.unpackArchive(bytes, "bztar", { extractDir });
  }
  pyodide.registerJsModule("foretick_sodium", await ciphers);
  pyodide.canvas.setCanvas2D(canvas);
  pyodide._api._skip_unwind_fatal_error = true; // as Pyodide's manual asks of all who use SDL
  return pyodide;
}

// A hidden tab gets no frames, and its timers fire once a second at best. A worker's are exact.
const alarm = new Worker(
  URL.createObjectURL(
    new Blob(["onmessage = ({ data: [id, ms] }) => setTimeout(() => postMessage(id), ms)"], {
      type: "text/javascript",
    }),
  ),
);
/** @type {Map<number, (value?: unknown) => void>} */
const sleepers = new Map();
let sleeps = 0;
alarm.onmessage = ({ data: id }) => {
  sleepers.get(id)?.();
  sleepers.delete(id);
};

/** @param {number} ms */
function sleep(ms) {
  alarm.postMessage([++sleeps, Math.ceil(ms)]);
  return new Promise((resolve) => sleepers.set(sleeps, resolve));
}

/** A window that is covered, or scrolled out of sight, gets no frames either. */
function nextFrame() {
  if (document.hidden) return sleep(1000 / 60);
  return new Promise((resolve) => {
    const request = requestAnimationFrame(resolve);
    sleep(50).then(() => resolve(cancelAnimationFrame(request)));
  });
}

/**
 * What was stored under that name, or else `fresh`, which is stored in its place.
 * @param {"localStorage" | "sessionStorage"} where @param {string} name @param {string} fresh
 */
function kept(where, name, fresh, replaces = false) {
  const key = `foretick ${name}`;
  try {
    if (replaces || !window[where].getItem(key)) window[where].setItem(key, fresh);
    return window[where].getItem(key) ?? fresh;
  } catch {
    return fresh; // the player has turned storage off
  }
}

async function play() {
  /** @type {Site} */
  const site = await (await fetch("foretick.json", { cache: "no-cache" })).json();
  const code = await getCode(site.code_pattern);
  say("Loading…");
  const pyodide = await withProgress(site.bytes, () => load(site));
  pyodide.registerJsModule("foretick_page", {
    code,
    link: location.href,
    password: kept("sessionStorage", `password ${code}`, ""),
    open: (/** @type {string} */ to, /** @type {string} */ known) =>
      new Channel(site.rendezvous, to, known),
    kept,
    say,
    sleep,
    nextFrame,
  });
  pyodide.globals.set("script", site.script);
  const ending = await pyodide.runPythonAsync(
    "import foretick.runtime.browser.script as runner; runner.run(script)",
  );
  const [kind, text] = ending.toJs();
  message.className = kind;
  say(text);
  if (kind === "password") {
    kept("sessionStorage", `password ${code}`, await ask("Password:", "password"), true);
    location.reload();
  } else if (kind === "refusal") {
    const next = tidied(await ask("To join again, or another match, type its code:", "text"));
    if (next === code)
      location.reload(); // with the link's fingerprint
    else location.assign(`?code=${encodeURIComponent(next)}`);
  }
}

// The game has opened its window, or changed the size of it.
new MutationObserver(() => {
  canvas.style.setProperty("--shape", canvas.width / canvas.height);
  hasPicture = true;
  say(message.textContent);
  canvas.focus();
}).observe(canvas, { attributeFilter: ["width", "height"] });
canvas.oncontextmenu = () => false;

play().catch((error) => {
  const isFile = location.protocol === "file:";
  say(`The game could not be loaded: ${isFile ? "it needs a web server" : error.message}.`);
});
