"""The queries and statements, a module for each table or group of tables."""
