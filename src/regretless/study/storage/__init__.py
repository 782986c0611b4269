"""SQLite and PostgreSQL behind one interface: `Database.read` and `Database.write`."""
