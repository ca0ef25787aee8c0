"""The files that are generated from the code. `make generate` writes them, and a test fails when they drift."""

from generate import api, crds, dashboard, fields, findings, manifests, operator_reference, plugin_reference

GENERATORS = (api, crds, dashboard, fields, findings, manifests, operator_reference, plugin_reference)


def all_files() -> dict[str, str]:
    """Path from the project's root to content."""
    return {path: text for generator in GENERATORS for path, text in generator.files().items()}
