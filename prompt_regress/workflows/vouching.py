"""Let the hook pass what `stage` has checked. This module loads little, since its speed is the hook's."""

from prompt_regress.engine.options import Options
from prompt_regress.files.git import Repository
from prompt_regress.reports.report import Report
from prompt_regress.reports.terminal import Screen
from prompt_regress.store.receipt import Said, has_receipt, valid_receipt


def is_plain(options: Options) -> bool:
    """Tell whether these are the options of the installed hook, which are the only ones that a receipt is for."""
    return options._replace(versions=tuple(options.versions)) == Options(options.path, options.program, staged=True)


def said_by(report: Report, warnings: list[str]) -> Said | None:
    """Take the hook's one line from a report, with its style. Return None if the report is anything else."""
    line, screen = report.render().removesuffix("\n"), Screen(colour=True)
    for style in ("good", "warn") if report.verdict == "pass" else ():
        if report.render("text", screen) == screen.line(line, style) + "\n":
            return Said(line, style, warnings)
    return None


def said_by_stage(options: Options) -> Said | None:
    """Return what the hook has to print, if `stage` has checked the staged content on top of the same commit."""
    if not is_plain(options):
        return None
    repository = Repository(options.path)
    if not has_receipt(repository.own_folder, repository.prefix):
        return None
    staged = repository.staged()
    receipt = valid_receipt(staged.at(repository.prefix))
    if not (receipt and receipt.said and receipt.base == repository.head()):
        return None
    if receipt.left_out:  # nobody has seen what those suites read, so any other change may touch them
        changes = repository.changes(receipt.base, staged.id)
        if any(receipt.changes.get(path, change.old) != change.new for path, change in changes.items()):
            return None
    return receipt.said
