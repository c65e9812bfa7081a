from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from redshank.store.opening import STORE_VERSION
from redshank.store.tables import metadata


def test_the_migrations_build_the_declared_tables(store):
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "redshank_version"})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(STORE_VERSION)
