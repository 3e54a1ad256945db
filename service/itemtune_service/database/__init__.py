"""The service's only state: tables, repositories, the lease and migrations. All SQL is here."""
