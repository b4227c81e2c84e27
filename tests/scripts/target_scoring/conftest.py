from pathlib import Path

import pytest
import yaml

from scripts.target_scoring.settings import Design, Summary

CONFIG = yaml.safe_load((Path(__file__).parents[3] / "config/target_scoring.yaml").read_text())


@pytest.fixture(scope="session")
def design():
    return Design(**CONFIG["design"])


@pytest.fixture(scope="session")
def summary():
    return Summary(**CONFIG["summary"])
