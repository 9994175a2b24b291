"""What a Package can own. A new kind is one new file here, and one line below."""

from meshhooks.packages.features import (
    authorization,
    gateway_api,
    monitor,
    network_policy,
    service_entry,
    virtual_service,
)

# In order, since a feature may read what those before it were granted.
FEATURES = [
    virtual_service.FEATURE,
    *gateway_api.FEATURES,
    service_entry.FEATURE,
    network_policy.FEATURE,
    authorization.FEATURE,
    *monitor.FEATURES,
]
