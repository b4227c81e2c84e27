import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from itclab.cli import app


def init(folder):
    return CliRunner().invoke(app, ["init", str(folder)])


def test_it_keeps_other_files_and_says_what_to_run(tmp_path):
    folder = tmp_path / "my studies"
    (folder / ".git").mkdir(parents=True)
    run = init(folder)
    assert f"cd '{folder}'\nsnakemake --cores all" in run.stdout
    assert (folder / ".git").is_dir()
    assert "results/" in (folder / ".gitignore").read_text().split()
    assert not [*folder.rglob("__pycache__"), *folder.glob(".partial-*")]


@pytest.mark.parametrize("name", ["README.md", "config", "profiles"])
def test_it_overwrites_nothing(tmp_path, name):
    (tmp_path / name).write_text("mine")
    run = init(tmp_path)
    assert run.exit_code == 2
    assert f"already holds {name}" in run.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_an_empty_repository_has_no_study_but_all_that_one_needs(tmp_path):
    run = CliRunner().invoke(app, ["init", str(tmp_path), "--empty"])
    assert run.stdout.index("itclab new-study") < run.stdout.index("snakemake --cores all my_study")
    assert {file.name for file in (tmp_path / "config").iterdir()} == {"config.yaml", "analyses"}
    assert not [*tmp_path.glob("scripts/*"), *tmp_path.glob("manuscripts/*.qmd")]
    assert (tmp_path / "manuscripts/_quarto.yml").is_file()


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "notes").touch()
    assert "is a file" in init(tmp_path / "notes").stderr


def fail(*arguments, **options):
    raise OSError("not on this disk")


def test_profiles_are_copied_where_links_cannot_be_made(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "symlink_to", fail)
    assert init(tmp_path).exit_code == 0
    assert (tmp_path / "profiles/default/config.yaml").is_file()


def test_a_failed_copy_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copyfile", fail)
    assert "Stopped: not on this disk" in init(tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
