"""Results as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from thresholds.core.text import Readable, Table, printable

# What would start emphasis, a link, a formula, an emoji or, at the start of a line, a list.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]|:(?=\S)|(?<=www)\.|^[-+](?!\d)")
_NUMBERED_ITEM = re.compile(r"^(\d+)([.)](?: |$))")


def escaped(text: str) -> str:
    """Escape text for Markdown, so that it starts no markup, link or mention."""
    text = _MARKUP.sub(r"\\\g<0>", printable(text.strip(), limit=len(text)))
    text = _NUMBERED_ITEM.sub(r"\1\\\2", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("@", "@&#8203;")


def document(parts: Iterable[str], *, headline: str = "") -> str:
    """Set each `Table` as a table, and each line of the other parts as a paragraph."""
    blocks = [f"**{escaped(headline)}**"] if headline else []
    for part in parts:
        if isinstance(part, Table):
            blocks.append(_table(*part.cells))
        else:
            blocks += [escaped(line) for line in part.split("\n") if line]
    return "\n\n".join(blocks) + "\n"


def _table(headings: Sequence[str], *body: Sequence[str]) -> str:
    first, *rest = (f"| {' | '.join(map(escaped, cells))} |" for cells in (headings, *body))
    return "\n".join([first, "|---" * len(headings) + "|", *rest])


class Document(Readable):
    """A result made of sentences and tables, which it prints as text or as Markdown."""

    def _parts(self) -> list[str]:
        """List the sentences and the tables, starting with the answer."""
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(self._parts())

    def to_markdown(self) -> str:
        r"""What `print` shows, as Markdown for a model card or a pull request.

        Returns
        -------
        str
            The answer in bold, then the tables and the notes. Names from the data are escaped.

        Examples
        --------
        >>> point = th.sweep([1, 0], [0.8, 0.3]).at(0.5)
        >>> print(point.to_markdown().split("\n\n")[1])
        | metric | value |
        |---|---|
        | precision | 100.0% (1 of 1 flagged) |
        | recall | 100.0% (1 of 1 positives) |
        """
        answer, *rest = self._parts()
        headline, _, more = answer.partition("\n")
        return document([more, *rest], headline=headline)
