import click

from cachewatch.cli import startup


@click.command()
@click.option("--project", "name", required=True, metavar="NAME")
@click.option("--week", metavar="2026-W50", help="An ISO week. The default is the last one that ended.")
@click.option("--month", metavar="2026-12", help="A calendar month.")
@click.option("--to", metavar="ADDRESS", help="Send the report there, instead of printing it.")
def report(name: str, week: str | None, month: str | None, to: str | None) -> None:
    """Print a project's cost report, or send it."""
    if week is not None and month is not None:
        raise click.UsageError("Give --week or --month, not both.")
    startup.start()
    from django.utils import timezone

    from analysis import pipeline
    from dashboard import mail
    from dashboard.reports import letters, periods, recipients

    project, now = startup.existing_project(name), timezone.now()
    unit: periods.Unit = "week" if month is None else "month"
    asked = week if month is None else month
    try:
        period = periods.last_week(now, project.zone) if asked is None else periods.parse(asked, unit, project.zone)
        addresses = [] if to is None else recipients.read_addresses(to)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    pipeline.catch_up(project)
    letter = letters.write(project, period, now)
    if not addresses:
        click.echo(letter.text, nl=False)
    failures = []
    for address in addresses:
        try:
            letter.send(address)
            click.echo(f"The mail server accepted the report for {address}.")
        except mail.Failure as failure:
            failures.append(f"{address}: {failure}")
    if failures:
        raise click.ClickException("\n".join(failures))
