"""Two pages of help for each command: `-h` fits a screen, and `--help` has everything.

Both come from the command's docstring. `-h` takes its first paragraph, the first two lines under
"Examples:", and the flags that the command names as `first`.
"""

import inspect
import re
from collections.abc import Sequence
from typing import Any

import click

OUTPUT_SECTION = "Output"  # which comes last
_SHORT_EXAMPLES = 2


class Flag(click.Option):
    """An option that `--help` lists under the title `section`."""

    def __init__(self, names: Sequence[str], section: str, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.section = section


class WithHelp(click.Command):
    """A command or a group with both pages. Click's own help, which errors point to, is `-h`."""

    def __init__(self, *, first: str = "", **settings: Any) -> None:
        """`first` names the few flags that a newcomer needs, unless there are only a few."""
        context_settings = {"help_option_names": ["-h"], "max_content_width": 100}
        super().__init__(context_settings=context_settings, **settings)
        self.first = first.split()
        click.help_option("--help", help="Show this page.", callback=self._show_all)(self)

    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        if option := super().get_help_option(ctx):
            option.help = "Show a short page."
        return option

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        before, examples, _ = self._paragraphs()
        self._write_text(ctx, formatter, before[:1], examples[:_SHORT_EXAMPLES])
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
            more = f"`{ctx.command_path} COMMAND -h` explains one. `--help` says more."
        else:
            with formatter.section("Main options"):
                formatter.write_dl([_record(flag, ctx) for flag in self._first_flags()])
            more = f"`{ctx.command_path} --help` has every option."
        formatter.write_paragraph()
        formatter.write_text(more)

    def _show_all(self, ctx: click.Context, flag: click.Parameter, is_given: bool) -> None:
        if not is_given or ctx.resilient_parsing:
            return
        formatter = ctx.make_formatter()
        self._write_text(ctx, formatter, *self._paragraphs())
        if isinstance(self, click.Group):
            self.format_options(ctx, formatter)
        else:
            self._write_sections(ctx, formatter)
        click.echo(formatter.getvalue().rstrip("\n"))
        ctx.exit()

    def _paragraphs(self) -> tuple[list[str], list[str], list[str]]:
        """Split the docstring into the paragraphs before the examples, those, and the rest."""
        before, _, rest = inspect.cleandoc(self.help or "").partition("\n\n\b\nExample")
        examples, *after = rest.split("\n\n")
        return before.split("\n\n"), examples.splitlines()[1:], after

    def _first_flags(self) -> list[click.Parameter]:
        flags = {name: param for param in self.params for name in param.opts}
        return [flags[name] for name in self.first] or [
            p for p in self.params if isinstance(p, Flag)
        ]

    def _write_text(
        self,
        ctx: click.Context,
        formatter: click.HelpFormatter,
        before: Sequence[str],
        examples: Sequence[str],
        after: Sequence[str] = (),
    ) -> None:
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text("\n\n".join(before))
        with formatter.section("Examples"):
            for example in examples:
                formatter.write(_continued(example.strip(), formatter.width))
        for paragraph in after:
            formatter.write_paragraph()
            formatter.write_text(paragraph)

    def _write_sections(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", OUTPUT_SECTION), []).append(record)
        for title in sorted(sections, key=lambda title: title == OUTPUT_SECTION):
            with formatter.section(title):
                formatter.write_dl(sections[title])


def _record(flag: click.Parameter, ctx: click.Context) -> tuple[str, str]:
    """Give a flag's line of help, without the aliases that would widen the whole column."""
    names, text = flag.get_help_record(ctx) or ("", "")
    return re.sub(r"(--[\w-]+)(, --[\w-]+)+", r"\1", names), text


def _continued(example: str, width: int) -> str:
    """Break a long command before a flag, in a way that a shell joins again."""
    command, *flags = re.split(r" (?=-\S)", example)
    lines = [f"  {command}"]
    for flag in flags:
        if len(f"{lines[-1]} {flag}") <= width:
            lines[-1] += f" {flag}"
        else:
            lines.append(f"      {flag}")
    return " \\\n".join(lines) + "\n"
