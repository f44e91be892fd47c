"""Runs pip with the guest's environment markers. Its --python-version only picks wheels."""

import runpy
import sys
from importlib import import_module

if __name__ == "__main__":
    version = sys.argv.pop(1)
    markers = import_module("pip._vendor.packaging.markers")
    guest = {
        **markers.default_environment(),
        "python_version": version,
        "python_full_version": f"{version}.0",
        "implementation_version": f"{version}.0",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": "wasi",
        "platform_system": "wasi",
        "platform_machine": "wasm32",
    }
    vars(markers)["default_environment"] = guest.copy
    runpy.run_module("pip", run_name="__main__")
