"""What Alembic runs."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="redshank_version")
context.run_migrations()
