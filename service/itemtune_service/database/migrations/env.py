"""Alembic's entry point. It works in the caller's transaction, and so under the caller's lock."""

from alembic import context

from itemtune_service.database.tables import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
