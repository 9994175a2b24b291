module meshhooks.dev/oidc-server

go 1.22
