module meshhooks.dev/standin

go 1.22
