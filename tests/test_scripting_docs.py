"""Every example in doc/scripting.md runs and prints the documented output."""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import orangecontrib.infogain
from orangecontrib.infogain.cli.commands import main
from tests.support import EXAMPLES_DIRECTORY, TEST_FILES_DIRECTORY

PAGE_TEXT = (Path(__file__).parents[1] / "doc" / "scripting.md").read_text(encoding="utf-8")
#: The page as version 0.2 released it. Never regenerate the file.
RELEASED_PAGE_TEXT = (TEST_FILES_DIRECTORY / "scripting-0.2.txt").read_text(encoding="utf-8")
#: The outputs of that page that the changelog's upgrade steps alter, as doctest patterns.
UPGRADED_OUTPUTS = {
    "[23.1]": "[...]",  # Compact's trees have changed.
    "then survived is yes.": "then survived is yes in 93% of rows.",
}


def find_code_blocks(page_text):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page_text, re.MULTILINE | re.DOTALL)


def join_examples(page_text, language):
    return "\n".join(text for name, text in find_code_blocks(page_text) if name == language)


def find_commands(page_text):
    """Return the (arguments, expected output) of each console example."""
    parts = join_examples(page_text, "console").split("$ python -m orangecontrib.infogain ")[1:]
    return [tuple(part.strip().split("\n", 1)) for part in parts]


def assert_doctest_passes(examples_text, option_flags=0):
    examples = doctest.DocTestParser().get_doctest(examples_text, {}, "scripting.md", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=option_flags).run(examples)
    assert (failed, attempted) == (0, examples_text.count(">>> "))


COMMANDS = list(dict.fromkeys([*find_commands(PAGE_TEXT), *find_commands(RELEASED_PAGE_TEXT)]))


@pytest.fixture
def weather_directory(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES_DIRECTORY / "weather.arff", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_every_code_block_is_executable():
    assert {language for language, _ in find_code_blocks(PAGE_TEXT)} == {"pycon", "console"}
    assert len(find_commands(PAGE_TEXT)) == join_examples(PAGE_TEXT, "console").count("$ ")


def test_python_examples_pass_doctest(weather_directory):
    assert_doctest_passes(join_examples(PAGE_TEXT, "pycon"))


def test_released_python_examples_pass_apart_from_the_upgrade_steps(weather_directory):
    examples_text = join_examples(RELEASED_PAGE_TEXT, "pycon")
    for old_output, new_output in UPGRADED_OUTPUTS.items():
        assert examples_text.count(old_output) == 1
        examples_text = examples_text.replace(old_output, new_output)
    assert_doctest_passes(examples_text, doctest.ELLIPSIS)


@pytest.mark.parametrize(("arguments", "expected"), COMMANDS, ids=[line for line, _ in COMMANDS])
def test_command_prints_the_documented_output(weather_directory, capsys, arguments, expected):
    assert main(shlex.split(arguments)) == 0
    assert capsys.readouterr().out.strip().replace(os.sep, "/") == expected.strip()


def test_every_public_name_is_documented():
    names = orangecontrib.infogain.__all__
    assert [name for name in names if not re.search(rf"\b{name}\b", PAGE_TEXT)] == []


@pytest.mark.parametrize("command", ["rank", "tree", "change", "exercises"])
def test_every_command_option_is_documented(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    assert {option for option in options if f"`{option}`" not in PAGE_TEXT} == {"--help"}
