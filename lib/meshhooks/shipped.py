"""The hooks that come with meshhooks. Nothing else outside their folders names them."""

# Each is a folder with a `HOOK`, and a top-level key of the settings.
SECTIONS = ("sidecars", "punch", "packages", "proxies")
