from pathlib import Path

import pytest
import yaml

from scripts.survival_bridge.settings import Design


@pytest.fixture(scope="session")
def config():
    return yaml.safe_load((Path(__file__).parents[3] / "config/survival_bridge.yaml").read_text())


@pytest.fixture(scope="session")
def design(config):
    return Design(**config["design"])
