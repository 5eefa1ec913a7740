"""The `leakbench` command. Its help needs no job, so that it comes at once."""

import gc
import sys

import click

import leakbench

COMMANDS = {
    "Test a build": {
        "compare": "Set builds side by side for leakage, speed and energy.",
        "evaluate": "Run every test on one build, and write a report.",
        "kat": "Check known answers, and that forgeries are refused.",
        "tvla": "Test traces for leakage.",
        "timing": "Check that the running time depends on no secret.",
        "prove": "Prove a masked core or block under glitches and transitions.",
        "explain": "Name the source line and the cause of each leak.",
        "repair": "Rewrite masked code so that its shares no longer meet.",
        "cost": "Measure speed, size and energy.",
    },
    "Run a campaign": {
        "plan": "Work out the traces and hours that a test needs.",
        "capture": "Store a campaign. The same command resumes or extends it.",
        "report": "Write an assessment report, with its evidence.",
        "verify": "Recompute a report from its data.",
        "export": "Write a build's files for your own project.",
    },
    "Study traces": {
        "snr": "Show where traces depend on a known value, and how strongly.",
        "specific": "Test whether a known value leaks, bit by bit.",
        "cpa": "Recover a key by correlation power analysis.",
        "template": "Recover a key with templates from traces whose keys are known.",
        "synchronize": "Align traces on a pattern, and drop those without it.",
        "energy": "Work out energy from measured shunt traces.",
        "convert": "Convert traces to another format, with any preprocessing.",
    },
    "Look around": {
        "list": "List the targets and the boards they build for.",
        "notebooks": "Copy the example notebooks to a folder.",
        "doctor": "Show what is installed and attached, and how to get the rest.",
    },
}
FUNCTIONS = {name: name for group in COMMANDS.values() for name in group} | {
    "list": "list_targets",
    "notebooks": "copy_notebooks",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(FUNCTIONS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in FUNCTIONS:
            return None
        is_first = "leakbench.cli.command" not in sys.modules
        gc.disable()  # it would take a quarter of the time of these imports, and find nothing
        try:
            from leakbench.cli.command import Command

            return Command(cmd_name, getattr(leakbench, FUNCTIONS[cmd_name]))
        finally:
            if is_first:
                gc.freeze()
            gc.enable()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, commands in COMMANDS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(11), summary) for name, summary in commands.items()])


@click.group(
    "leakbench",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="leakbench", message="leakbench %(version)s")
def main() -> None:
    """Does an implementation of a lightweight cipher leak, where, and what does it cost?"""
