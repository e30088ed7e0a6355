"""Writes each result of pytest and unittest to a file, in the lines that reporters.go reads.

Every Python program of the run loads this, so it imports little until a runner starts.
"""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

VARIABLE = "EXARCH_TEST_REPORTS"


class Results:
    """The file of one run. While it is open, a runner that the tests start does not report."""

    def __init__(self, runner: str) -> None:
        import json

        # The tests may patch json or open, so both are taken now.
        self.encode = json.JSONEncoder().encode
        self.directory = os.environ.pop(VARIABLE)
        self.process = os.getpid()
        name = f"{int(time.time() * 1e6)}-{self.process}.jsonl"
        self.file = open(os.path.join(self.directory, name), "ab", buffering=0)  # noqa: SIM115
        self.write(runner=runner)

    def write(self, **line: object) -> None:
        if os.getpid() == self.process:  # a test may have forked
            self.file.write(self.encode(line).encode() + b"\n")

    def close(self) -> None:
        self.write(end=True)
        self.file.close()
        os.environ[VARIABLE] = self.directory


def is_wanted() -> bool:
    return os.access(os.environ.get(VARIABLE, ""), os.W_OK)


class PytestPlugin:
    def __init__(self) -> None:
        self.results: Any = None
        self.root = ""
        self.running: dict[str, tuple[str, str]] = {}
        self.finished = 0

    def pytest_sessionstart(self, session: "Any") -> None:
        config = session.config
        # The workers of xdist send their results to the process that started them.
        if is_wanted() and not hasattr(config, "workerinput"):
            self.root = str(getattr(config, "rootpath", None) or config.rootdir)
            self.results = Results("pytest")

    def write(self, node: str, **line: object) -> None:
        if self.results:
            file, _, name = node.partition("::")
            self.results.write(file=file and os.path.join(self.root, file), name=name, **line)

    def pytest_collectreport(self, report: "Any") -> None:
        if report.failed:
            self.write(report.nodeid, gap="not_loaded", text=str(report.longrepr))
        elif report.skipped:
            self.write(report.nodeid, outcome="skipped")

    def pytest_runtest_logreport(self, report: "Any") -> None:
        """Sums up a test's set-up, call, subtests and teardown. A failure in any of them stands."""
        outcome, _ = self.running.get(report.nodeid, ("", ""))
        if outcome == "failed":
            return
        if report.failed:
            self.running[report.nodeid] = ("failed", str(report.longrepr))
        elif report.skipped or (report.passed and report.when == "call"):
            self.running[report.nodeid] = (report.outcome, "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self.running:
            outcome, text = self.running.pop(nodeid)
            self.write(nodeid, outcome=outcome, text=text)
            self.finished += 1

    def pytest_sessionfinish(self, session: "Any", exitstatus: int) -> None:
        if not self.results:
            return
        for node, (outcome, _) in list(self.running.items()):
            if outcome == "failed":  # its worker crashed
                self.pytest_runtest_logfinish(node)
        missed = session.testscollected - self.finished
        if missed > 0:
            self.write("", gap="ended_early", text=f"{missed} of the tests that were collected did not run")
        elif exitstatus not in (0, 1, 5):
            self.write("", gap="ended_early", text=f"pytest ended with status {int(exitstatus)}")
        self.results.close()


def watch_pytest(module: "Any") -> None:
    manager = module.PytestPluginManager
    consider_env = manager.consider_env

    def add_plugin(self: "Any") -> None:
        if is_wanted():
            self.register(PytestPlugin(), "exarch-reporter")
        consider_env(self)

    manager.consider_env = add_plugin


def each_case(suite: "Any") -> "Iterator[Any]":
    if hasattr(suite, "__iter__"):
        for member in suite:
            yield from each_case(member)
    elif hasattr(suite, "id"):
        yield suite


def locate(case: "Any") -> "tuple[str, str]":
    """Returns the file of a unittest case, and its name in there."""
    module = type(case).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or module.startswith("unittest.") or not case.id().startswith(module + "."):
        return "", case.id()
    return os.path.abspath(file), case.id()[len(module) + 1 :].replace(".", "::")


def unittest_outcomes(result: "Any", passed: "list[str]") -> "dict[str, tuple[str, str]]":
    """Returns each case's outcome and text, by its id. A subtest counts for its case."""
    outcomes = {case: ("passed", "") for case in passed}
    for case, _ in result.skipped + result.expectedFailures:
        outcomes.setdefault(getattr(case, "test_case", case).id(), ("skipped", ""))
    surprises = [(case, "It was expected to fail, and passed.") for case in result.unexpectedSuccesses]
    for case, text in reversed(result.failures + result.errors + surprises):
        outcomes[getattr(case, "test_case", case).id()] = ("failed", text)
    return outcomes


def write_unittest(results: Results, planned: "list[Any]", outcomes: "dict[str, tuple[str, str]]") -> None:
    explained = set()
    missed = 0
    for case, file, name in planned:
        # A class or module whose set-up fails or skips has one result, for all of its cases.
        owner = case.rpartition(".")[0]
        sources = [case, f"setUpClass ({owner})", f"setUpModule ({owner.rpartition('.')[0]})"]
        source = next((source for source in sources if source in outcomes), None)
        if source is None:
            missed += 1
            continue
        explained.add(source)
        outcome, text = outcomes[source]
        if case.startswith("unittest.loader.") and outcome == "failed":
            results.write(gap="not_loaded", text=text)
        else:
            results.write(file=file, name=name, outcome=outcome, text=text)
    for case, (outcome, text) in outcomes.items():
        if case not in explained:  # such as a class's teardown
            results.write(name=case, outcome=outcome, text=text)
    if missed:
        results.write(gap="ended_early", text=f"{missed} of the tests that were loaded did not run")


def watch_unittest(module: "Any") -> None:
    run = module.TextTestRunner.run

    def run_and_report(runner: "Any", test: "Any") -> "Any":
        if not is_wanted():
            return run(runner, test)
        planned = [(case.id(), *locate(case)) for case in each_case(test)]
        passed: list[str] = []
        make_result = runner._makeResult

        def make_watched_result() -> "Any":
            result = make_result()
            add_success = result.addSuccess

            def note_success(case: "Any") -> None:
                passed.append(case.id())
                add_success(case)

            result.addSuccess = note_success
            return result

        runner._makeResult = make_watched_result
        results = Results("unittest")
        try:
            result = run(runner, test)
        finally:
            del runner._makeResult
        write_unittest(results, planned, unittest_outcomes(result, passed))
        results.close()
        return result

    module.TextTestRunner.run = run_and_report


class ImportWatcher:
    """Adds the reporter to a runner's module once the program has imported it."""

    def __init__(self) -> None:
        self.awaited = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        watch = self.awaited.pop(name, None)
        if watch is None:
            return None
        import importlib.util

        spec: Any = importlib.util.find_spec(name)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_watch(module: "Any") -> None:
            execute(module)
            if module.__name__ == name:
                watch(module)

        spec.loader.exec_module = execute_and_watch
        return spec


def install() -> None:
    sys.meta_path.insert(0, ImportWatcher())
