module meshhooks.dev/echo-server

go 1.22
