import json

import pytest

from thetahat.cli.main import main


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.fixture
def run(capsys):
    """Run the command line, and return its exit status, output and error output."""

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def answer(run, save):
    """Run a command on a file of this content, and return the JSON, read strictly."""

    def answer(command, content, *flags):
        status, output, error = run(command, save(content), *flags, "--json")
        assert (status, error) == (0, "")
        return json.loads(output, parse_constant=pytest.fail)

    return answer


@pytest.fixture
def fit(answer):
    return lambda content, model, *flags: answer("fit", content, "--model", model, *flags)


@pytest.fixture
def refusal(run, save):
    """The message with which a fit to a file of this content stops."""

    def refusal(content, *flags):
        status, output, error = run("fit", save(content), "--model", "normal", *flags)
        assert (status, output) == (1, "")
        return error

    return refusal
