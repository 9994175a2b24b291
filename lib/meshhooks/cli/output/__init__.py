"""What the commands print: page (a plan's content) -> summary, markup -> display -> terminal."""
