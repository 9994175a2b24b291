"""What a hook is written with. `meshhooks` gives its names, and `engine` runs it."""
