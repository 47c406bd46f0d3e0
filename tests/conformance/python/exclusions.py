"""pytest plugin (-p exclusions) that leaves out the tests in exclusions.txt, unless given --all."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the excluded tests too")


def pytest_collection_modifyitems(config, items):
    if config.getoption("all"):
        return
    lines = Path(__file__).with_name("exclusions.txt").read_text().splitlines()
    excluded = {line for line in lines if line and not line.startswith("#")}

    def is_excluded(item):
        return f"{item.module.__name__}::{item.nodeid.partition('::')[2]}" in excluded

    config.hook.pytest_deselected(items=list(filter(is_excluded, items)))
    items[:] = [item for item in items if not is_excluded(item)]
