"""A gate's result as JUnit XML and as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from thresholds.cli.inputs import Reading
from thresholds.core.markdown import document
from thresholds.core.output import write_text
from thresholds.core.text import plural, printable, table

_MOST_MARKDOWN_ROWS = 50
_BADGES = {
    "pass": "✅ Pass",
    "fail": "❌ Fail",
    "inconclusive": "⚠️ Inconclusive",
    "not judged": "Not judged",
}


@dataclass(frozen=True)
class Case:
    """One thing that was judged: a requirement, a group or a model."""

    name: str
    status: str
    finding: str


@dataclass(frozen=True)
class GateResult:
    command: str
    status: str
    reason: str
    cases: Sequence[Case]
    details: str
    is_allowed: bool = False  # it is inconclusive, and the user lets that through

    def write(self, junit: str | None, markdown: str | None, reading: Reading) -> None:
        if junit is not None:
            write_text(junit, self._junit(reading))
        if markdown is not None:
            write_text(markdown, self._markdown())

    def _junit(self, reading: Reading) -> str:
        """JUnit has no third outcome, so an inconclusive gate is red unless it is allowed."""
        cases, title = list(self.cases), f"thresholds {self.command}"
        if self.status != "pass" and all(case.status != self.status for case in cases):
            cases.append(Case("overall", self.status, self.reason))
        skips = {"not judged", "inconclusive"} if self.is_allowed else {"not judged"}
        skipped = sum(case.status in skips for case in cases)
        failures = sum(case.status != "pass" for case in cases) - skipped
        totals = {"tests": str(len(cases)), "failures": str(failures), "errors": "0"}
        root = ElementTree.Element("testsuites", totals)
        suite = ElementTree.SubElement(root, "testsuite", totals, name=title, skipped=str(skipped))
        # GitLab shows only the first of the cases that share a class and a name.
        names = ["thresholds", self.command, reading.name, *reading.columns.scores]
        classname = _xml_text(".".join(names))
        for case in cases:
            finding = _xml_text(case.finding)
            element = ElementTree.SubElement(
                suite, "testcase", classname=classname, name=printable(case.name)
            )
            if case.status == "pass":
                ElementTree.SubElement(element, "system-out").text = finding
            elif case.status in skips:
                ElementTree.SubElement(element, "skipped", message=finding)
            else:
                failure = ElementTree.SubElement(
                    element, "failure", type=case.status, message=finding
                )
                failure.text = f"{case.status.upper()}: {finding}"  # GitLab reads only the text.
        ElementTree.SubElement(suite, "system-out").text = _xml_text(
            f"{self.reason}\n\n{self.details}"
        )
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"

    def _markdown(self) -> str:
        title = f"### {_BADGES[self.status]}: thresholds {self.command}"
        cases = self.cases[:_MOST_MARKDOWN_ROWS]
        body = [(case.name, _BADGES[case.status], case.finding) for case in cases]
        parts = [self.reason, table([("", "Result", "Finding"), *body])]
        if len(self.cases) > _MOST_MARKDOWN_ROWS:
            parts.append(f"And {plural(len(self.cases) - _MOST_MARKDOWN_ROWS, 'other')}.")
        lines = [title, "", document(parts).rstrip("\n")]
        # The fence is longer than any run of backticks inside, so no name can close it.
        fence = "`" * (max(map(len, re.findall("`+", self.details)), default=2) + 3)
        lines += ["", "<details><summary>Full output</summary>", "", fence, self.details, fence]
        return "\n".join([*lines, "", "</details>", ""])


def _xml_text(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "\n".join(printable(line, limit=len(line)) for line in text.split("\n"))
