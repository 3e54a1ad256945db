"""Evaluations and names of models, trials' families, studies' objectives, previews of uploads."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("trials", sa.Column("family", sa.Text(), nullable=True))
    op.add_column("datasets", sa.Column("source_preview", sa.JSON(), nullable=True))
    for table in ("datasets", "studies"):  # a blank name cannot be clicked
        op.execute(f"UPDATE {table} SET name = id WHERE trim(name) = ''")

    objective = sa.Column("objective", sa.Text(), nullable=False, server_default="hr@10")
    op.add_column("studies", objective)
    studies = sa.table("studies", sa.column("objective", sa.Text()), sa.column("spec", sa.JSON()))
    op.execute(
        studies.update().values(objective=studies.c.spec["protocol", "objective"].as_string())
    )

    op.create_table(
        "model_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("previous_model", sa.Text(), nullable=True),
        sa.Column("moved_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["users.name"], name=op.f("fk_model_names_owner")),
        sa.ForeignKeyConstraint(["model"], ["models.id"], name=op.f("fk_model_names_model")),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_model_names")),
    )
    op.create_table(
        "model_evaluations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("against", sa.Text(), nullable=True),
        sa.Column("file_names", sa.JSON(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["users.name"], name=op.f("fk_model_evaluations_owner")),
        sa.ForeignKeyConstraint(
            ["dataset"], ["datasets.id"], name=op.f("fk_model_evaluations_dataset")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_evaluations")),
    )
    op.create_index(op.f("ix_model_evaluations_state"), "model_evaluations", ["state"])
