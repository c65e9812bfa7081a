"""A model's rules for people (`text`), for programs (`json_lines`) and for other tools (`sigma`)."""
