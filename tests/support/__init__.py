"""The harness for tests on a real control plane. The fixtures that hand it out are in tests/conftest.py."""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]

Json = dict[str, Any]
