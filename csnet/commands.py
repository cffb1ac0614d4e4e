"""The command line."""

import json

import typer

import csnet

app = typer.Typer(add_completion=False)


@app.command()
def run(scenario: str, backend: str = "ray") -> None:
    from csnet.output.summaries import result_summary

    print(json.dumps(result_summary(csnet.run(scenario, backend=backend))))


@app.command()
def plan(scenario: str) -> None:
    from csnet.output.summaries import plan_summary

    print(json.dumps(plan_summary(csnet.plan(scenario))))


def main() -> None:
    app()
