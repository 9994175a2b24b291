"""Reading JSON and YAML as people save them, with kubectl's meaning: settings, manifests and dumps."""
