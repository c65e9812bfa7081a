"""What the other packages say to each other: tables, evidence, incidents, settings and errors, each declared once."""
