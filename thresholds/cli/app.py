"""The `thresholds` command, and how each kind of trouble becomes an exit status."""

import errno
import gc
import importlib
import io
import os
import shlex
import signal
import stat
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn, TextIO

import click

from thresholds.cli.help import WithHelp
from thresholds.cli.printing import Exit, printed_warnings
from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.text import command_line_wording, option, printable, suggestion
from thresholds.core.version import __version__

COMMANDS = (
    *("demo", "sweep", "pick", "check", "apply", "monitor"),
    *("triage", "plot", "compare", "report", "label"),
)


class Outlet(io.BufferedIOBase):
    """A standard stream that remembers a failed write instead of raising it.

    Python and click would each turn that error into the status 1, which means a failed gate.
    """

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.failure = stream, ""
        self.name = stream.name

    def write(self, data: Any) -> int:
        try:
            self.stream.buffer.write(data)
            self.stream.flush()
        except OSError as error:
            # A reader may stop early, as `head` does. Windows calls that an invalid argument.
            is_pipe = stat.S_ISFIFO(os.fstat(self.fileno()).st_mode)
            if not (
                isinstance(error, ConnectionError) or (is_pipe and error.errno == errno.EINVAL)
            ):
                self.failure = (error.strerror or str(error)).lower()
            # Python would try the stream again on its way out, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.stream.fileno()

    def isatty(self) -> bool:
        return self.stream.isatty()


def prepare_process() -> Outlet:
    """Keep the surroundings from changing the exit status, and return standard output."""
    # Files need no back end, and the one that a notebook names may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    # A cancelled job or a closed terminal should leave no temporary files, as Ctrl-C leaves none.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    _guard("stderr")
    return _guard("stdout")


def _guard(name: str) -> Outlet:
    stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: PTH123, SIM115 (if it was closed)
    outlet = Outlet(stream)
    text = io.TextIOWrapper(outlet, stream.encoding, "backslashreplace", write_through=True)
    setattr(sys, name, text)
    return outlet


class _LazyGroup(WithHelp, click.Group):
    """A group that imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:  # The shell is completing a word.
                return None
            raise click.UsageError(
                f"There is no command '{printable(cmd_name)}'.{suggestion(cmd_name, COMMANDS)} "
                f"The commands are {', '.join(COMMANDS)}.",
                ctx,
            )
        return importlib.import_module(f"thresholds.cli.commands.{cmd_name}").command


@click.group(cls=_LazyGroup)
@click.version_option(__version__, message="threshold-sweep %(version)s")
def application() -> None:
    """See what each threshold on a classifier's scores trades, pick one, and check that it holds.

    \b
    Examples:
      thresholds demo
      thresholds pick scores.csv --min-precision 90% --confidence 95% --save policy.json
      thresholds check next_month.csv --policy policy.json --allow-inconclusive
      thresholds apply today.csv --policy policy.json -o decisions.csv
      thresholds monitor log.csv --policy policy.json --time date

    \b
    Exit status:
      0 done or pass      1 fail or infeasible      2 bad input or usage
      3 inconclusive      4 internal error
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    with command_line_wording(), printed_warnings():
        try:
            status = application.main(arguments, prog_name="thresholds", standalone_mode=False)
            return int(status or Exit.DONE)
        except click.ClickException as error:
            error.show()
        except (InputError, TooLargeError) as error:
            click.echo(f"Error: {error}{_command_to_copy(error, arguments)}", err=True)
        except MemoryError:
            remedy = option("max_thresholds", 100_000)
            click.echo(f"Error: Out of memory. Bound the sweep with {remedy} or fewer.", err=True)
        except (click.Abort, KeyboardInterrupt):
            click.echo("Interrupted.", err=True)
            return Exit.INTERRUPTED
        except OSError as error:  # such as a working folder that has been deleted
            click.echo(f"Error: The system refused: {printable(error)}.", err=True)
        except SystemExit:  # Shell completion is done.
            raise
        except BaseException:  # A panic in a Rust library is no Exception.
            traceback.print_exc()
            click.echo("This is a fault in threshold-sweep. Please report it.", err=True)
            return Exit.INTERNAL_ERROR
    return Exit.BAD_INPUT


def run() -> NoReturn:
    """Run the command line as a process of its own, and exit."""
    output = prepare_process()
    status = main()
    if output.failure:
        click.echo(
            f"Error: Cannot write the result: {output.failure}. Send it elsewhere.", err=True
        )
        status = Exit.BAD_INPUT
    gc.freeze()  # collecting garbage on the way out would add a tenth to a short run
    sys.exit(status)


def _command_to_copy(error: Exception, arguments: list[str]) -> str:
    """Repeat the command with the answer to the reader's question, if it would run as pasted."""
    settings = getattr(error, "settings", None)
    if not settings or any(printable(value) != str(value) for value in settings.values()):
        return ""
    added = " ".join(option(*item) for item in settings.items())
    end = arguments.index("--") if "--" in arguments else len(arguments)
    before, after = shlex.join(arguments[:end]), shlex.join(arguments[end:])
    line = f"thresholds {before} {added} {after}".rstrip(" ")
    # A pasted command would wait for the standard input that this one has used up.
    if "-" in arguments or printable(line, limit=2000) != line:
        return f"\nFor instance, add {added}"
    return f"\nFor instance:\n  {line}"
