"""The one reader of tables: signals, trial logs, labels and scans, as text or workbooks."""
