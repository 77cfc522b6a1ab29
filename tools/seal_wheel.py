"""Build hook: puts the shipped data inside the package, with the manifest that an installed copy is checked against."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SealHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        root = Path(self.root)
        # Loaded by path: the package's dependencies are absent from a build environment.
        manifest = runpy.run_path(str(root / "kit" / "manifest.py"))
        sealed = Path(self.scratch.name, "MANIFEST")
        sealed.write_bytes(manifest["render"](manifest["hash_files"](manifest["checkout_files"](root))))
        build_data["force_include"][str(sealed)] = f"kit/{manifest['MANIFEST']}"
        for name in manifest["SHIPPED"]:
            build_data["force_include"][str(root / name)] = f"kit/{manifest['DATA']}/{name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
