"""What the commands of the quick route do once their flags are parsed. Nothing here needs Typer."""
