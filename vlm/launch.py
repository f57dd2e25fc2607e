"""The script that starts a worker under any interpreter.

It imports this one package by its path. Putting the package's parent on `sys.path` would bring the daemon's
torch and transformers along, over those of the back end's own environment.
"""

import importlib
import importlib.util
import sys
from pathlib import Path


def import_package() -> None:
    spec = importlib.util.spec_from_file_location("vlm", Path(__file__).with_name("__init__.py"))
    assert spec is not None
    sys.modules["vlm"] = importlib.util.module_from_spec(spec)


if __name__ == "__main__":
    import_package()
    importlib.import_module("vlm.worker").main()
