import shlex
import shutil

import click

from thresholds.api.example import EXAMPLE_FILE
from thresholds.cli import options
from thresholds.cli.outputs import write_table
from thresholds.core.errors import InputError
from thresholds.core.output import expanded, whole_file, writing
from thresholds.monitoring.example import made_up_log

_FLOOR = ("--min-precision", "90%")
_CERTIFIED = (*_FLOOR, "--confidence", "95%")
_CREDIT = (
    "The data: a boosted model's scores on 4,601 real emails, collected and labelled by\n"
    "M. Hopkins, E. Reeber, G. Forman and J. Suermondt (Spambase, UCI, CC BY 4.0).\n"
    "A positive, labelled 1, is spam."
)


@click.command("demo", cls=options.Command)
@options.output("The folder to write to.", default="thresholds-demo", metavar="DIR")
@click.pass_context
def command(context: click.Context, output: str) -> None:
    """Do the whole job on real spam scores.

    Each step shows its command, so that you can run it again on your own file. It also leaves a
    made-up log, spam_log.csv, to try `monitor` on.

    \b
    Example:
      thresholds demo -o my-demo
    """
    if output.startswith("-"):
        raise InputError("The demo writes a folder. Give it a name that does not start with '-'.")
    folder = expanded(output)
    with writing(output):
        folder.mkdir(parents=True, exist_ok=True)

    def path(name: str) -> str:
        return str(folder / name)

    with EXAMPLE_FILE.open("rb") as source, whole_file(path(EXAMPLE_FILE.name)) as copy:
        shutil.copyfileobj(source, copy)
    write_table(path("spam_log.csv"), made_up_log())

    def run(name: str, *flags: str) -> None:
        arguments = [name, path(EXAMPLE_FILE.name), "--score", "boosting", *flags]
        click.echo(f"$ thresholds {shlex.join(arguments)}")
        context.find_root().command.main(arguments, "thresholds", standalone_mode=False)

    def heading(text: str) -> None:
        click.echo("\n" + click.style(text, fg="cyan", bold=True))

    click.echo(_CREDIT)
    heading("1. What does each threshold trade?")
    run("sweep")
    heading("2. Which threshold catches the most spam at 90% precision?")
    run("pick", *_FLOOR)
    heading("3. Which one holds on new emails too?")
    run("pick", *_CERTIFIED, "--save", path("policy.json"))
    heading("4. Does the customary threshold of 0.5 pass?")
    run("check", "--threshold", "0.5", *_CERTIFIED)
    heading("5. Draw it")
    run("plot", *_FLOOR, "-o", path("overview.png"))
    heading("6. Make a page on which anyone can drag the threshold")
    run("report", *_CERTIFIED, "-o", path("report.html"))
    click.echo(f"\nOpen {path('overview.png')} and {path('report.html')}.")
