"""Read JSON and YAML as people save them, with kubectl's meaning: settings, manifests, dumps."""
