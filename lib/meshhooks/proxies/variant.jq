# One value out of YAML text, so that nothing else of a proxy's config gets through.
def yaml_word($key):
  [splits("\n") | select(test("^\\s*#") | not)] | join("\n")
  | (capture($key + "[\"']?\\s*:\\s*[\"']?(?<word>[a-z0-9-]{1,63})").word // "");
def image_type: if . == "" then "" else yaml_word("image(Type|_type)") end;
