"""Write the reference pages from the declarations: `python docs/generate_reference.py`."""

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import click

import pubbias_core
import xl_addin
from xl_addin.cells.declaration import WorksheetFunction
from xl_addin.cli import main
from xl_addin.functions import FUNCTIONS
from xl_addin.workbooks.tables.reader import read_study_table

DOCS = Path(__file__).parent
MARK = "<!-- Everything below is written by generate_reference.py. -->\n"
_WORKINGS = {"asked", "batch", "integral", "names_driver", "position", "posterior", "remarks"}


def function_reference() -> Iterator[str]:
    functions = sorted(
        FUNCTIONS.values(), key=lambda function: (function.category != "Copas", function.category)
    )
    yield "## Index\n\n| Function | Group | Result |\n|---|---|---|"
    for function in functions:
        yield f"| [`{function.name}`](#{function.name.lower()}) | {function.category} | {function.summary} |"
    for function in functions:
        yield from _entry(function)


def _entry(function: WorksheetFunction) -> Iterator[str]:
    names = [f"[{argument.name}]" if argument.optional else argument.name for argument in function.arguments]
    yield f"\n## {function.name}\n\n`={function.name}({', '.join(names)})`\n"
    yield f"{function.summary}\n\n{function.details}".strip()
    if function.arguments:
        yield "\n| Argument | Meaning |\n|---|---|"
    for argument in function.arguments:
        spreads = " May be an array." * (argument.kind in ("numbers", "words"))
        yield _row(argument.name, argument.help + spreads)
    if function.outputs:
        yield "\n| Output | Meaning |\n|---|---|"
        yield from (_row(output.name, output.help) for output in function.outputs.members)


def _row(name: str, meaning: str) -> str:
    return _cells(f"`{name}`", meaning)


def command_reference() -> Iterator[str]:
    root = click.Context(main, info_name="pubbias", terminal_width=110, max_content_width=110)
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        yield f"## {name}\n\n```text\n{command.get_help(click.Context(command, root, name))}\n```\n"


def python_reference() -> Iterator[str]:
    public = [getattr(pubbias_core, name) for name in pubbias_core.__all__]
    yield "## Functions\n\n| Call | Result | Meaning |\n|---|---|---|"
    for function in (*filter(inspect.isfunction, public), xl_addin.call, xl_addin.explain, read_study_table):
        result = re.sub(
            r"numpy.*", "array", inspect.formatannotation(inspect.signature(function).return_annotation)
        )
        result = "Result" if function is xl_addin.call else re.sub(r"\w+\.", "", result)
        yield _cells(f"`{_call(function)}`", f"`{result}`", _summary(function))
    yield "\n## Classes\n\n| Class | Meaning | Attributes and methods |\n|---|---|---|"
    for kind in filter(inspect.isclass, public):
        own = [base for base in kind.__mro__ if base.__module__.startswith("pubbias_core")]
        names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))} - _WORKINGS
        members = ", ".join(f"`{name}`" for name in sorted(names) if name[0] != "_")
        yield _cells(f"`{kind.__name__}`", _summary(kind), members)


def _call(function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return f"{function.__name__}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def _summary(thing: object) -> str:
    return inspect.getdoc(thing).splitlines()[0]


def _cells(*texts: str) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |"


def pages() -> dict[Path, str]:
    """Return each page's text: its hand-written top, then the generated part."""
    parts = {
        DOCS / "functions.md": function_reference(),
        DOCS / "options.md": command_reference(),
        DOCS / "python.md": python_reference(),
    }
    return {
        page: page.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(lines).strip() + "\n"
        for page, lines in parts.items()
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8", newline="\n")
