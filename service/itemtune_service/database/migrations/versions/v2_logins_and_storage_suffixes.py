"""Browser logins, and a storage suffix for each dataset and model."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "logins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("write_key_digest", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["token"], ["tokens.digest"], name=op.f("fk_logins_token"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_logins")),
    )
    for table in ("datasets", "models"):
        # The default suits existing rows, and those that an older service adds during an upgrade.
        column = sa.Column("storage_suffix", sa.Text(), nullable=False, server_default="")
        op.add_column(table, column)
