"""Start a study from the template."""

import keyword
import re
from pathlib import Path

from itclab.errors import refuse
from itclab.study.config import require_repository

TEMPLATE = Path(__file__).parents[1] / "template"


def new_study(name: str, scripts: bool = False) -> list[Path]:
    """Write a study's files into the repository that is the working directory, and list them.

    That is one YAML file, or with `scripts` also its scripts and its manuscript.
    """
    require_repository()
    refuse(_name_problems(name))
    folder, config = Path("scripts", name), Path("config", f"{name}.yaml")
    manuscript, sources = Path("manuscripts", f"{name}.qmd"), {}
    if scripts:
        sources = {folder / file.name: file for file in sorted(TEMPLATE.glob("[!_]*.py"))}
        sources[manuscript] = TEMPLATE / "paper.qmd"
    # Last, since the YAML is what makes the workflow look for the rest.
    sources[config] = TEMPLATE / ("study.yaml" if scripts else "in_yaml.yaml")
    claimed = [folder, folder.with_suffix(".py"), manuscript, config]
    claimed.append(Path("config/published", f"{name}.csv"))
    refuse([f"the name {name} is taken: {path} exists" for path in claimed if path.exists()])
    for path, source in sources.items():
        text = source.read_text(encoding="utf-8").replace("itclab.template", "scripts.STUDY_NAME")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text.replace("STUDY_NAME", name))
    return list(sources)


def _name_problems(name: str) -> list[str]:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        return [
            f"{name!r} cannot name a study: use up to 40 lower-case letters, digits and "
            "underscores, starting with a letter"
        ]
    if keyword.iskeyword(name):
        return [f"{name} is a Python keyword, so the study's scripts could not be imported"]
    # A study's name is also a target of the workflow.
    for file in [*Path().glob("Snakefile"), *Path("workflow").rglob("*.smk")]:
        if re.search(rf"^\s*rule {name}:", file.read_text(encoding="utf-8"), re.MULTILINE):
            return [f"the name {name} is taken by a rule in {file}"]
    return []
