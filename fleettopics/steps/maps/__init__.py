"""Store the QGIS styles and projects."""
