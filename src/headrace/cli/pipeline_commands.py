"""The flags and help of the commands for pipelines. Their work is imported when it starts."""

import importlib
import os
from collections.abc import Callable
from typing import Any

import click

from headrace.cli.component_command import JSON_FLAG, OVERWRITE_FLAG, example

_PIPELINE = (
    "PIPELINE is a compiled YAML file, FILE.py:FUNCTION, MODULE:FUNCTION, or a built-in pipeline's name"
)
_TARGETS = click.Choice(["kubeflow", "vertex"])
_host_commands = click.option(
    "--allow-host-commands",
    is_flag=True,
    help="Let tasks that are not Python components run their commands on this machine.",
)


def _parameters(command: Callable[..., None]) -> Callable[..., None]:
    file = click.option(
        "--params", metavar="FILE", help="A JSON or YAML file of parameters. --param overrides its values."
    )
    one = click.option(
        "--param",
        metavar="NAME=VALUE",
        multiple=True,
        help="Set a parameter. Give a list or dict as JSON, and an artifact as a path.",
    )
    return one(file(command))


def _cluster_settings(command: Callable[..., None]) -> Callable[..., None]:
    image = click.option(
        "--image",
        metavar="IMAGE",
        help="The image of each component that names none.  [default: $HEADRACE_IMAGE]",
    )
    secret = click.option(
        "--secret",
        "secrets",
        metavar="VAR=SECRET:KEY",
        multiple=True,
        help="Kubeflow: give Headrace's tasks a key of a Kubernetes secret, to be used as env:VAR.",
    )
    env = click.option(
        "--env",
        metavar="NAME=VALUE",
        multiple=True,
        help="Set a variable in Headrace's tasks. Its value is plain text in the YAML.",
    )
    secret_file = click.option(
        "--secret-file",
        "secret_files",
        metavar="SECRET:/PATH",
        multiple=True,
        help="Kubeflow: mount a Kubernetes secret in Headrace's tasks, as a folder with a file for each key.",
    )
    volume = click.option(
        "--volume",
        "volumes",
        metavar="CLAIM:/PATH",
        multiple=True,
        help="Kubeflow: mount a persistent volume claim in Headrace's tasks.",
    )
    ship_code = click.option(
        "--ship-code",
        is_flag=True,
        help="Put your components' code in the YAML, so that any image with Python 3.11 or later runs them.",
    )
    return image(ship_code(env(secret(secret_file(volume(command))))))


class _TakesPipeline(click.Command):
    """Its help also lists the parameters of the pipeline, if the command line names one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click shows the help before it has stored any argument.
        ctx.meta["pipeline"] = self.make_parser(ctx).parse_args([*args])[0].get("pipeline")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if isinstance(pipeline := ctx.meta.get("pipeline"), str):
            from headrace.cli.sources import parameter_help

            with formatter.section(f"Parameters of {pipeline}, each given as --param NAME=VALUE"):
                formatter.write_dl(parameter_help(pipeline) or [("It has none.", "")])
        super().format_options(ctx, formatter)


@click.command("demo", epilog=example("headrace demo --out demo"))
@click.option("--out", metavar="DIR", help="Where to put the data and the run.  [default: headrace-demo]")
@click.option(
    "--redis-url", metavar="URL", help="Load the graph here, under the namespace `demo`, and keep it."
)
@click.option("--overwrite", **OVERWRITE_FLAG)
def demo_command(**flags: Any) -> None:
    """Makes sample data and runs the cell-atlas pipeline on it, with no network."""
    from headrace.cli.demo.command import demo

    demo(**flags)


@click.command(
    "run",
    cls=_TakesPipeline,
    help=f"Runs a pipeline on this machine.\n\n{_PIPELINE}. "
    "The run's folder holds index.html, and each task's log and artifacts. "
    "`headrace run PIPELINE --help` lists the pipeline's parameters.",
    epilog=example(
        "headrace run verify-sharded --param dataset=data/\nheadrace run mine.py:train --resume last"
    ),
)
@click.argument("pipeline")
@_parameters
@click.option("--out", metavar="DIR", help="The run's folder.  [default: headrace-runs/NAME-TIME]")
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many tasks run at once.  [default: the number of CPUs]",
)
@click.option(
    "--resume", metavar="RUN|last", help="Reuse each task of that run for which nothing has changed."
)
@click.option(
    "--rerun", metavar="TASK", multiple=True, help="With --resume, run this task even if nothing changed."
)
@click.option("--isolate", is_flag=True, help="Give each task an empty working folder, as a cluster does.")
@click.option(
    "--volume", metavar="CLAIM=DIR", multiple=True, help="Use a local folder in place of a volume claim."
)
@_host_commands
@click.option("--overwrite", **OVERWRITE_FLAG)
@click.option("--json", "as_json", **JSON_FLAG)
def run_command(**flags: Any) -> None:
    if flags["pipeline"].endswith((".yaml", ".yml")) and "_KFP_RUNTIME" not in os.environ:
        # Only kfp's protos are needed. This switch keeps out its cluster client, which is most of a second.
        os.environ["_KFP_RUNTIME"] = "true"
        importlib.import_module("kfp")
        del os.environ["_KFP_RUNTIME"]
    from headrace.cli.run import run

    run(**flags)


@click.command(
    "debug",
    help="Runs one task of an earlier run in the foreground.\n\n"
    "RUN is a run's folder, or `last`. The task runs your current code on its recorded inputs. "
    "breakpoint() works, and at a terminal a failure opens pdb. The run is left as it was, but anything "
    "that the task does outside the run, such as publishing, happens again.",
    epilog=example("headrace debug last 'fit[2]'"),
)
@click.argument("run")
@click.argument("task")
@_host_commands
def debug_command(**flags: Any) -> None:
    from headrace.cli.debug import debug

    debug(**flags)


@click.command(
    "compile",
    help=f"Writes pipeline YAML for a cluster.\n\n{_PIPELINE}. "
    "Without it, all the built-in pipelines and components are written.\n\n"
    "Pass --target even for YAML that you upload by hand, because some pipelines run correctly only once "
    "they are adjusted for the platform.",
    epilog=example(
        "headrace compile cell-atlas --image registry.example.org/ml/headrace:1 --target vertex\n"
        "headrace compile mine.py:train --ship-code --target kubeflow"
    ),
)
@click.argument("pipeline", required=False)
@_cluster_settings
@click.option(
    "--target", type=_TARGETS, help="Adjust the YAML for this platform, and refuse what it cannot run."
)
@click.option("--out", metavar="DIR", default="compiled", show_default=True, help="Where to write.")
@click.option("--overwrite", **OVERWRITE_FLAG)
def compile_command(**flags: Any) -> None:
    from headrace.cli.deploy import compile_files

    compile_files(**flags)


@click.command(
    "submit",
    cls=_TakesPipeline,
    help=f"Starts a run on Kubeflow or Vertex AI, and prints its link.\n\n{_PIPELINE}. "
    "The pipeline and its parameters are checked first, and what the platform cannot run is refused.\n\n"
    "This command has been tested against mocks of both APIs, and not against a live cluster or project.",
    epilog=example(
        "headrace submit compiled/verify-sharded.yaml --target kubeflow --wait \\\n"
        "  --endpoint https://kubeflow.example.org/pipeline --param dataset=s3://bucket/data"
    ),
)
@click.argument("pipeline")
@click.option("--target", type=_TARGETS, required=True, help="The platform.")
@_parameters
@_cluster_settings
@click.option("--endpoint", metavar="URL", help="The API's address. Required for Kubeflow.")
@click.option("--namespace", metavar="NAME", help="Kubeflow: the profile's namespace.")
@click.option("--experiment", metavar="NAME", help="Kubeflow: the experiment, which is created if it is new.")
@click.option("--project", metavar="ID", help="The Google Cloud project. Required for Vertex AI.")
@click.option(
    "--region", "--location", metavar="NAME", help="The region, such as us-central1. Required for Vertex AI."
)
@click.option("--pipeline-root", metavar="URI", help="Where artifacts are stored. Required for Vertex AI.")
@click.option("--service-account", metavar="NAME", help="The account that the tasks run as.")
@click.option("--token", metavar="REF", help="A bearer token, as env:NAME or file:PATH.")
@click.option(
    "--ca-cert",
    metavar="FILE",
    help="The API's certificate authority, as PEM.  [default: $REQUESTS_CA_BUNDLE]",
)
@click.option("--network", metavar="NAME", help="Vertex AI: the peered network, to reach private addresses.")
@click.option("--label", metavar="KEY=VALUE", multiple=True, help="Vertex AI: a label for the run.")
@click.option(
    "--wait", is_flag=True, help="Print each task's state until the run ends. Exit with 1 unless it succeeds."
)
@click.option("--run-name", metavar="NAME", help="The run's name.  [default: the pipeline's]")
@click.option(
    "--dry-run", is_flag=True, help="Check everything and print the request as JSON, but send nothing."
)
def submit_command(**flags: Any) -> None:
    from headrace.cli.deploy import submit_run

    submit_run(**flags)
