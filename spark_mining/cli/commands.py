"""The click commands, built from the declared options. Each returns its Job, for `main` to run."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

from spark_mining.cli import job_files, messages
from spark_mining.cli.job import Command, Job, commands
from spark_mining.cli.options import Option, Section
from spark_mining.data import __version__
from spark_mining.data.errors import MiningError

_INPUT_HELP = "INPUT is a file, a folder, a glob, - for standard input or, on Spark, a URI."
_SET_HELP = "Fill in ${KEY}. May repeat."
_EXIT_CODES = "Exit codes: 0 done, 2 bad options, 3 bad input, 4 a limit was reached, 1 anything else."


class _Option(click.Option):
    """It has no default of its own, so that only what the user gave is passed on."""

    def __init__(self, option: Option, section: Section, hidden: bool = False) -> None:
        owned = dataclasses.fields(section.owner)
        default = next((field.default for field in owned if field.name == option.name), None)
        text = option.help + (" May repeat." if option.repeats else "")
        if default and option.metavar:
            text += f" Default: {default:,}." if isinstance(default, int) else f" Default: {default}."
        settings: dict[str, Any] = {"is_flag": True, "default": None}
        if option.metavar:
            settings = {"type": option.kind, "metavar": option.metavar.removesuffix("...")}
        flags = f"{option.flag}/--no-{option.name}" if option.name == "header" else option.flag
        super().__init__([flags], help=text, multiple=option.repeats, hidden=hidden, **settings)
        self.title = section.title


class _Sectioned(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "title", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)


class _Commands(click.Group):
    """Made when they are asked for, so that a miner may be registered at any time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*commands(), "run", "compile"]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name == "run":
            return click.Command(name, params=_run_parameters(), callback=run_file, help=run_file.__doc__)
        return _command(name, commands()[name]) if name in commands() else super().get_command(ctx, name)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=f"Start with: spark-mining mini FILE\n\n{_EXIT_CODES}",
)
@click.version_option(__version__)
def group() -> None:
    """Find the few itemsets worth reading in basket, click and text data."""


def _given(values: dict[str, Any]) -> dict[str, Any]:
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in values.items() if source(name) is ParameterSource.COMMANDLINE}


def _options(sections: Iterable[Section], hidden: bool = False) -> list[click.Parameter]:
    return [_Option(option, section, hidden) for section in sections for option in section.options]


def _command(name: str, command: Command) -> click.Command:
    arguments = [click.Argument(["input"], nargs=-1, metavar="INPUT...")] if command.reads else []
    return _Sectioned(
        name,
        params=[*arguments, *_options(command.sections)],
        callback=lambda **values: Job(name, _given(values)),
        help=f"{command.summary} {command.detail}\n\n{_INPUT_HELP if command.reads else ''}",
        short_help=command.summary,
    )


def _run_parameters() -> list[click.Parameter]:
    """Its own, and any command's. Where two share a name, the first takes all that the second does."""
    first: dict[str | None, click.Parameter] = {}
    for command in commands().values():
        for option in _options(command.sections, hidden=True):
            first.setdefault(option.name, option)
    return [
        click.Argument(["file"], metavar="JOB.toml"),
        click.Option(["--set", "settings"], multiple=True, metavar="KEY=VALUE", help=_SET_HELP),
        click.Option(["--check"], is_flag=True, help="Check the job and its parameters, and do no more."),
        click.Option(["--input"], multiple=True, hidden=True),
        *first.values(),
    ]


def run_file(file: str, settings: tuple[str, ...], check: bool, **values: Any) -> Job | None:
    """A command and its options, from a file.

    Any option of that command, such as --master, may follow, and takes the place of the file's.
    """
    job = job_files.load(file, settings, _given(values))
    if check:
        messages.say(f"{file} is a valid {job.name} job.")
    return None if check else job


@group.command("compile")
def compile_ahead() -> None:
    """Compile the kernels now, as for a cluster image."""
    with messages.watching() as progress:
        progress("compile", None)
        from spark_mining.api.compile import compile_kernels

        folder = compile_kernels()
    if folder is None:
        raise MiningError(
            "The kernels cannot be kept. Set SPARK_MINING_CACHE to a folder that can be written."
        )
    messages.say(f"The kernels are compiled, in {folder}.")
