"""Charts, tables, widgets and reports. They are given masked text only."""
