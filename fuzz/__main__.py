"""The command line. atheris guides the search by coverage, if it is installed."""

import importlib.util
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fuzz import runner

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    target: Annotated[str, typer.Argument(help=f"all, or one of: {', '.join(runner.names())}.")],
    seconds: Annotated[int, typer.Option(min=1, help="Of CPU time, for each target.")] = 10,
    seed: Annotated[int, typer.Option(min=1)] = 1,
    fallback: Annotated[bool, typer.Option(help="Run the plain Python, even if compiled.")] = False,
    guided: Annotated[
        bool | None,
        typer.Option("--guided/--no-guided", help="Use atheris; by default, if it is installed."),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Run one saved input.")
    ] = None,
) -> None:
    """Look for a crash, a hang or a runaway allocation. Exits with 0 if there was none."""
    if target not in [*runner.names(), "all"]:
        raise typer.BadParameter(f"no target is called {target}. Try: {', '.join(runner.names())}")
    has_atheris = importlib.util.find_spec("atheris") is not None
    if guided and not has_atheris:
        raise typer.BadParameter("--guided needs atheris: pip install atheris")
    if fallback:
        runner.ignore_extensions()
    for name in runner.names() if target == "all" else [target]:
        if replay is not None:
            runner.check(runner.load(name), replay.read_bytes())
            continue
        folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
        print(f"{name}: an input that fails will be in {folder}", flush=True)
        if has_atheris and guided is not False:
            count = runner.run_guided(name, seconds, seed, folder)
            print(f"{name}: the {count} inputs that it kept pass too", flush=True)
        else:
            count = runner.run_blind(name, seconds, seed, folder)
            print(f"{name}: ran {count} unguided inputs in {seconds} s of CPU time", flush=True)


if __name__ == "__main__":
    app(prog_name="python -m fuzz")
