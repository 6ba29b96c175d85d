// Runs Python's `-m MODULE ARGS` in Pyodide, under node, with the ciphers of Foretick's page.
// Its arguments are Pyodide's folder, libsodium.mjs, the module, and the module's arguments.
// The working folder and those on PYTHONPATH have the same paths inside as outside.

import process from "node:process";
import { pathToFileURL } from "node:url";

import { ciphersOf } from "../src/foretick/runtime/browser/page/sodium.js";

const [folder, sodium, ...argv] = process.argv.slice(2);
const { PYTHONPATH = "" } = process.env;
const load = (/** @type {string} */ path) => import(pathToFileURL(path).href);

const { loadPyodide } = await load(`${folder}/pyodide.mjs`);
const pyodide = await loadPyodide();
await pyodide.loadPackage("pygame-ce", { messageCallback() {} });
pyodide.registerJsModule("foretick_sodium", await ciphersOf((await load(sodium)).default));
const paths = PYTHONPATH.split(":");
for (const path of [process.cwd(), ...paths]) pyodide.mountNodeFS(path, path);
pyodide.FS.chdir(process.cwd());
const run = pyodide.runPython(`
import runpy, sys, traceback

def run(paths, argv):
    sys.path[:0], sys.argv = [*paths, "."], [*argv]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as end:
        return int(end.code or 0)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0

run
`);
process.exit(run(paths, argv));
