# Enable the module with `meshhooksEnabled: true` in modules/values.yaml or in addon-operator's
# ConfigMap: it does not read that key from here. A default here would win over the settings file.
meshhooks: {}
